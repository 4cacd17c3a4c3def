"""What to tell someone whose field is misspelt, misplaced or given a value of the wrong kind.

A sample is shown only once the request has been tried with it, and was accepted.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from featsieve.data.reading.options import ReadOptions
from featsieve.spec import Spec
from featsieve.types import Json, Model
from featsieve.wire.schema import FieldPath, homes_in, models_at, name_of
from featsieve.wording import nearest

CanRun = Callable[[Any], bool]
"""Whether a request that is well formed also suits its table."""

# For the fields whose default is no example. Features go by their indices, which every table has.
_EXAMPLES: Json = {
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
    "tolerance": 0.005,
    "incumbent": [0, 1],
    "include": [0],
    "exclude": [0],
    "missing": ["-999"],
    "sample": 100_000,
    "feature_groups": {"pair": [0, 1]},
    "feature_costs": {"default": 1, "max_total": 10},
    "max_total": 10,
    "validation": {"folds": 5},
    "subsets": [[0, 1]],
    "webhook": {"url": "https://example.com/done"},
    "tags": {"run": "nightly"},
    "ttl": 3600,
}
# What other libraries, and our other requests, call a field. A word that could mean several goes by its value.
_OTHER_NAMES = {
    "size": "num_features max_features features n_features n_features_to_select k_features k top_k",
    "include": "features keep covariates",
    "exclude": "ignore drop",
    "search": "method algorithm strategy",
    "criterion": "estimator classifier regressor model method",
    "tolerance": "tol",
    "incumbent": "current current_features previous_features deployed",
    "fdr": "false_discovery_rate q_value",
    "neighbors": "n_neighbors k",
    "folds": "n_splits n_folds k",
    "scoring": "metric scorer",
    "seed": "random_state",
    "target": "label target_column",
    "ignore": "exclude drop",
    "event": "status event_column event_col",
    "source": "path url uri location",
    "sample": "sample_size n_samples n_rows nrows max_rows",
    "sample_seed": "seed random_state",
}
_NAMED_OBJECTS = ("criterion", "search", "classifier")
# A name from the object in hand is offered more readily than one from elsewhere in the request.
_LIKENESS_HERE = 0.75
_LIKENESS_ELSEWHERE = 0.8
_LONGEST_NAME = 100
_LONGEST_SAMPLE = 200


class Hints:
    """For one refused request. Without `can_run`, no sample names a criterion or a search that the caller did not."""

    def __init__(self, root: type[Model], given: Any, faulty: Iterable[FieldPath], can_run: CanRun | None) -> None:
        self._root = root
        self._given = given
        self._can_run = can_run
        self._sound = given if isinstance(given, dict) else {}
        for path in faulty:
            self._sound = _without(self._sound, path)

    def example(self, path: FieldPath, value: Any) -> str | None:
        """A value that the field could have in place of this one, as JSON."""
        if not path:
            return json.dumps({"dataset": _EXAMPLES["dataset"]}) if "dataset" in self._root.model_fields else None
        name = path[-1]
        kinds = models_at(self._root, path[:-1], self._given)
        defaults = [kind.model_fields[name].default for kind in kinds if name in kind.model_fields]
        if not defaults:
            return None
        numbers = [default for default in defaults if type(default) in (int, float)]
        for candidate in [*numbers[:1], *_values_for(name, value)]:
            if self._accepts(_nested(path, candidate)):
                return json.dumps(candidate)
        return None

    def about_unknown(self, path: FieldPath, value: Any) -> str:
        """The name that was meant, or where the field belongs, or else the names that there are."""
        name = path[-1][:_LONGEST_NAME]
        here = path[:-1]
        kinds = models_at(self._root, here, self._given)
        allowed = list(dict.fromkeys(field for kind in kinds for field in kind.model_fields))
        homes = homes_in(self._root)
        ours = [field for field, others in _OTHER_NAMES.items() if name in others.split()]
        if fitting := [field for field in ours if field in allowed]:
            accepted = (field for field in fitting if self._accepts(_nested((*here, field), value)))
            return f"there is no such field; did you mean {next(accepted, fitting[0])!r}?"
        if name not in homes and (elsewhere := self._in_another_request(name)):
            return elsewhere

        known = [field for field in (name, *ours) if field in homes]
        close = nearest(name, allowed, _LIKENESS_HERE) or nearest(name, homes, _LIKENESS_ELSEWHERE)
        # `metric` is a setting of knn, and also another word for `scoring`.
        suited = (field for field in known if self._sample(field, here, value))
        meant = next(suited, known[0]) if known else close
        if meant in allowed:
            return f"there is no such field; did you mean {meant!r}?"
        own_name = name_of(kinds[0]) if len(kinds) == 1 else None
        fields = f"{own_name} takes" if own_name else "the fields are"
        if meant is None:
            return f"there is no such field; {fields} {', '.join(allowed)}"
        if owners := homes[meant].get(here):
            return f"there is no such field here; {meant} is for {', '.join(owners)}, and {fields} {', '.join(allowed)}"
        return f"there is no such field here; {self._its_place(meant, here, value)}"

    def _in_another_request(self, name: str) -> str | None:
        if issubclass(self._root, Spec) and (name in ReadOptions.model_fields or name == "source"):
            return f"there is no such field in a job; `{name}` is given when the table is read"
        if name == "source" and "file" in self._root.model_fields:
            return "there is no such field in a form; send `source` in a JSON body, with no file"
        if name in Spec.model_fields or name == "fdr":
            return "there is no such field here; it belongs in a job"
        return None

    def _its_place(self, field: str, here: FieldPath, value: Any) -> str:
        home, owners = self._home(field, here)
        if not home:
            return f"{field} belongs beside `{here[0]}`, and not inside it"
        place = f"it belongs in `{'.'.join(home)}`"
        if sample := self._sample(field, here, value):
            return f"{place}, as in {json.dumps(sample)}"
        return f"{place}, for {', '.join(owners)}" if owners else place

    def _home(self, field: str, here: FieldPath) -> tuple[FieldPath, list[str]]:
        """The object that has the field, within the same part of the request if there is one, and its owners."""
        homes = homes_in(self._root)[field]
        nearby = (home for home in homes if here and home[:1] == here[:1])
        home = next(nearby, next(iter(homes)))
        return home, homes[home]

    def _sample(self, field: str, here: FieldPath, value: Any) -> Json | None:
        home, owners = self._home(field, here)
        return next(filter(self._accepts, self._candidates(home, owners, field, value)), None)

    def _candidates(self, home: FieldPath, owners: list[str], field: str, value: Any) -> Iterator[Json]:
        """The field inside its objects: under the caller's criterion or search if that has it, else under others."""
        values = _values_for(field, value)
        if not owners:
            yield from (_nested((*home, field), each) for each in values)
            return
        depth = 1 + max(place for place, step in enumerate(home) if step in _NAMED_OBJECTS)
        own = _name_at(self._sound, home[:depth])
        if own in owners:
            owners = [own]
        elif not self._can_run:
            return
        for owner in owners:
            for each in values:
                yield _nested(home[:depth], {"name": owner} | _nested((*home[depth:], field), each))

    def _accepts(self, change: Json) -> bool:
        """Whether the request, less its faults, would be accepted with this change."""
        try:
            request = self._root.model_validate(_merged(self._sound, change))
        except ValidationError as error:
            # That it still lacks another field is no fault of the change.
            return all(each["type"] == "missing" and each["loc"][0] not in change for each in error.errors())
        return self._can_run is None or self._can_run(request)


def _values_for(field: str, value: Any) -> list[Any]:
    """The caller's own value if it is short, that as a list where a list is wanted, and then our example."""
    example = _EXAMPLES.get(field)
    values = []
    if isinstance(value, str | int | float | list | dict) and len(repr(value)) <= _LONGEST_SAMPLE:
        values.append([value] if isinstance(example, list) and not isinstance(value, list) else value)
    if example is not None:
        values.append(example)
    return values


def _nested(path: FieldPath, value: Any) -> Json:
    first, *rest = path
    return {first: _nested(tuple(rest), value) if rest else value}


def _name_at(body: Any, path: FieldPath) -> Any:
    """The name of the criterion or search there, whether it is bare or in an object."""
    for step in path:
        body = body.get(step) if isinstance(body, dict) else None
    return body.get("name") if isinstance(body, dict) else body


def _without(body: Json, path: FieldPath) -> Json:
    """A copy that lacks the field, or the whole list that the path leads into."""
    if not path or path[0] not in body:
        return body
    inner = body[path[0]]
    if len(path) > 1 and isinstance(inner, dict):
        return body | {path[0]: _without(inner, path[1:])}
    return {name: value for name, value in body.items() if name != path[0]}


def _merged(body: Json, change: Json) -> Json:
    """Objects are merged field by field, but settings do not pass to another criterion or search."""
    merged = dict(body)
    for name, new in change.items():
        old = body.get(name)
        if isinstance(old, dict) and isinstance(new, dict) and new.get("name") in (None, old.get("name")):
            merged[name] = _merged(old, new)
        else:
            merged[name] = new
    return merged
