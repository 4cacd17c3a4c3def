"""Finding one's way about a request's models: which fields there are, and where."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from featsieve.types import Model

FieldPath = tuple[str, ...]
Homes = dict[FieldPath, list[str]]
"""The objects that have a field, outermost first, each with the criteria or searches that have it there."""


def model_named(name: str, among: type[Model] = Model) -> type[Model] | None:
    """A validation error gives only its model's name."""
    for kind in among.__subclasses__():
        if found := kind if kind.__name__ == name else model_named(name, kind):
            return found
    return None


def name_of(kind: type[Model]) -> str | None:
    """That of a criterion or a search."""
    default = kind.model_fields["name"].default if "name" in kind.model_fields else None
    return default if isinstance(default, str) else None


def models_at(root: type[Model], path: Sequence[str], given: Any) -> list[type[Model]]:
    """The models that the object at this path may be. There is one, where the request `given` says which."""
    kinds = [root]
    for step in path:
        if step.isdecimal():
            # A place in a list, whose entries' models are already in hand.
            continue
        owners = [kind for kind in kinds if step in kind.model_fields]
        annotations = (owner.model_fields[step].annotation for owner in owners)
        kinds = list(dict.fromkeys(kind for annotation in annotations for kind in _models_in(annotation)))
        given = given.get(step) if isinstance(given, dict) else None
        if len(kinds) > 1 and isinstance(given, dict):
            name = given["name"] if "name" in given else _name_left_out(owners[0], step)
            kinds = [kind for kind in kinds if name_of(kind) == name] or kinds
    return kinds


@cache
def homes_in(root: type[Model]) -> dict[str, Homes]:
    """For the name of each field, at any depth."""
    homes: dict[str, Homes] = {}
    for path, owner in sorted(_walk(root, (), None), key=lambda found: len(found[0])):
        owners = homes.setdefault(path[-1], {}).setdefault(path[:-1], [])
        if owner and owner not in owners:
            owners.append(owner)
    return homes


@cache
def _name_left_out(owner: type[Model], field: str) -> str | None:
    """The criterion or search that settings with no name are taken to be for, which need not be the field's default."""
    with suppress(ValidationError):
        return name_of(type(TypeAdapter(owner.model_fields[field].rebuild_annotation()).validate_python({})))
    return None


def _models_in(annotation: Any) -> list[type[Model]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        return [annotation]
    return [kind for part in get_args(annotation) for kind in _models_in(part)]


def _walk(kind: type[Model], path: FieldPath, owner: str | None) -> Iterator[tuple[FieldPath, str | None]]:
    for name, field in kind.model_fields.items():
        yield (*path, name), owner
        for inner in _models_in(field.annotation):
            yield from _walk(inner, (*path, name), name_of(inner) or owner)
