"""Short texts that tell a batch's settings apart."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any


def key_of(value: Any) -> str:
    """The same text for equal JSON values."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def dataset_labels(ids: Iterable[str], names: Mapping[str, str]) -> dict[str, str]:
    """By each id's key: the dataset's name, or the id where that is unknown or shared."""
    uses = Counter(names.values())
    unique_names = {each: name for each, name in names.items() if uses[name] == 1}
    return {key_of(each): unique_names.get(each, each) for each in ids}


def labels_of(values: Iterable[Any]) -> dict[str, str]:
    """By each distinct value's key: its name, and the settings that tell it from others of that name."""
    distinct = {key_of(value): dict(_flattened(value)) for value in values}
    namesakes = defaultdict(list)
    for settings in distinct.values():
        namesakes[settings.get("name")].append(settings)
    shared = {name: set.intersection(*(set(each.items()) for each in alike)) for name, alike in namesakes.items()}

    def label(settings: dict[str, str]) -> str:
        name = settings.get("name")
        words = [name] if name else []
        for path, text in settings.items():
            if name is None or (path, text) not in shared[name]:
                words.append(f"{path}={text}" if path else text)
        return " ".join(words) or "none"

    return {key: label(settings) for key, settings in distinct.items()}


def _flattened(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each setting that has a value, by its path, such as `cv.folds`."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _flattened(each, f"{path}.{name}" if path else name)
    elif value is not None and value != []:
        yield path, value if isinstance(value, str) else key_of(value)
