"""What to tell someone whose field is misspelt, misplaced or given a value of the wrong kind."""

import difflib
import json
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, get_args

from featsieve.data.reading.options import ReadOptions
from featsieve.spec import Spec
from featsieve.types import Model

Path = tuple[str, ...]
Place = Sequence[str | int]

# For the fields whose default is no example.
_EXAMPLES: dict[str, Any] = {
    "body": {"dataset": "wine"},
    "dataset": "wine",
    "budget": {"seconds": 60},
    "seconds": 60,
    "evaluations": 5000,
    "cv": {"folds": 5},
    "folds": 5,
    "repeats": 3,
    "size": {"min": 2, "max": 8},
    "min": 2,
    "max": 8,
    "include": ["age"],
    "exclude": ["age"],
    "ignore": ["age"],
    "keep": ["age"],
    "categorical": ["region"],
    "missing": ["-999"],
    "feature_groups": {"blood": ["hdl", "ldl"]},
    "feature_costs": {"per_feature": {"scan": 8}, "default": 1, "max_total": 10},
    "max_total": 10,
    "validation": {"folds": 5},
    "subsets": [["age", "sex"]],
    "webhook": {"url": "https://example.com/done"},
    "tags": {"run": "nightly"},
    "ttl": 3600,
}
_SCIKIT_LEARNS = {"n_neighbors": "neighbors", "n_splits": "folds", "random_state": "seed", "n_features": "size"}
_LONGEST_VALUE = 40


def model_named(name: str, among: type[Model] = Model) -> type[Model] | None:
    """A validation error gives only its model's name."""
    found = (kind if kind.__name__ == name else model_named(name, kind) for kind in among.__subclasses__())
    return next(filter(None, found), None)


def _models_in(annotation: Any) -> list[type[Model]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        return [annotation]
    return [kind for part in get_args(annotation) for kind in _models_in(part)]


def _name_of(kind: type[Model]) -> str | None:
    """That of a criterion or a search."""
    default = kind.model_fields["name"].default if "name" in kind.model_fields else None
    return default if isinstance(default, str) else None


def _kinds_at(root: type[Model], place: Place, given: Any) -> list[type[Model]]:
    """The models that the object at this place may be. There is one, where the request says which."""
    kinds = [root]
    for step in map(str, place):
        fields = [kind.model_fields[step] for kind in kinds if step in kind.model_fields]
        kinds = list(dict.fromkeys(kind for field in fields for kind in _models_in(field.annotation)))
        given = given.get(step) if isinstance(given, dict) else None
        if kinds[1:] and isinstance(given, dict):
            usual = getattr(fields[0].get_default(call_default_factory=True), "name", "lda")
            kinds = [kind for kind in kinds if _name_of(kind) == given.get("name", usual)] or kinds
    return kinds


def _walk(kind: type[Model], path: Path, owner: str | None) -> Iterator[tuple[Path, str | None]]:
    for name, field in kind.model_fields.items():
        yield (*path, name), owner
        for inner in _models_in(field.annotation):
            yield from _walk(inner, (*path, name), _name_of(inner) or owner)


@cache
def _homes(root: type[Model]) -> dict[str, dict[Path, list[str]]]:
    """By a field's name: the objects that have it, outermost first, and the criteria or searches that do there."""
    homes: dict[str, dict[Path, list[str]]] = {}
    for path, owner in sorted(_walk(root, (), None), key=lambda found: len(found[0])):
        homes.setdefault(path[-1], {}).setdefault(path[:-1], []).extend([owner] if owner else [])
    return homes


def example_for(root: type[Model] | None, place: Place, given: Any) -> str | None:
    """A value that the field could have, as JSON."""
    name = str(place[-1]) if place else "body"
    kinds = _kinds_at(root, place[:-1], given) if root else []
    fields = [kind.model_fields[name] for kind in kinds if name in kind.model_fields]
    if place and not fields:
        return None
    if fields and type(fields[0].default) in (int, float):
        return json.dumps(fields[0].default)
    return json.dumps(_EXAMPLES[name]) if name in _EXAMPLES else None


def about_unknown(root: type[Model], place: Place, value: Any, given: Any) -> str:
    """Where the field belongs, or else the nearest name, or else the names that there are."""
    name, here = str(place[-1])[:100], tuple(map(str, place[:-1]))
    kinds, homes = _kinds_at(root, here, given), _homes(root)
    allowed = list(dict.fromkeys(field for kind in kinds for field in kind.model_fields))
    if name not in homes and name in ReadOptions.model_fields and issubclass(root, Spec):
        return f"there is no such field in a job; `{name}` is given when the table is read"
    if name not in homes and name in Spec.model_fields:
        return "there is no such field here; it belongs in a job"
    usual = _SCIKIT_LEARNS.get(name, name)
    meant = usual if usual in homes else _nearest(usual, allowed, 0.75) or _nearest(usual, list(homes), 0.8)
    if meant in allowed:
        return f"there is no such field; did you mean {meant!r}?"
    others = f"{(_name_of(kinds[0]) if len(kinds) == 1 else None) or 'it'} takes {', '.join(allowed)}"
    if meant is None:
        return f"there is no such field; {others.replace('it takes', 'the fields are')}"
    if owners := homes[meant].get(here):
        return f"there is no such field here; {meant} is for {', '.join(owners)}, and {others}"
    path = next((path for path in homes[meant] if here and path[:1] == here[:1]), next(iter(homes[meant])))
    if not path:
        return f"there is no such field here; {meant} belongs beside `{here[0]}`, and not inside it"
    sample = _placed(path, homes[meant][path], {meant: _fitting(meant, value)}, given)
    return f"there is no such field here; it belongs in `{'.'.join(path)}`, as in {json.dumps(sample)}"


def _nearest(name: str, names: list[str], likeness: float) -> str | None:
    return next(iter(difflib.get_close_matches(name.lower(), names, 1, likeness)), None) or next(
        (each for each in names if each.lower() == name.lower()), None
    )


def _fitting(name: str, value: Any) -> Any:
    """The caller's own value, unless it is long or of the wrong shape."""
    example = _EXAMPLES.get(name)
    short = isinstance(value, str | int | float) and len(str(value)) <= _LONGEST_VALUE
    return value if short and not isinstance(example, dict | list) else example or "..."


def _placed(path: Path, owners: list[str], inner: dict[str, Any], given: Any) -> dict[str, Any]:
    """The field inside its objects, under the caller's criterion or search if that has it."""
    for step in reversed(path):
        if owners and step in ("criterion", "search", "classifier"):
            own = given.get(step) if isinstance(given, dict) else None
            own = own.get("name") if isinstance(own, dict) else own
            inner = {"name": own if own in owners else owners[0]} | inner
        inner = {step: inner}
    return inner
