"""The form's whole state. The browser sends all of it each time, and shows what comes back."""

import json
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self, get_args, get_origin

from featsieve.data.reading import ReadOptions
from featsieve.data.table import Feature
from featsieve.planning.defaults import criteria_serving
from featsieve.searches import SEARCHES
from featsieve.spec import Spec
from featsieve.targets import Numbers
from featsieve.targets.scales import ScaleName
from featsieve.types import Json
from featsieve.wire.models import Dataset
from featsieve_service.pages.start.choices import REAL_FEATURES_SEARCH, Choices, Posted, lines_of

# A browser takes seconds to lay out many more. The others are found by name.
_MOST_LISTED_FEATURES = 1000
_ROLES = ("target", "event", "row_group", "row_order", "row_weight")


class ReadingControl(NamedTuple):
    """The control of one reading option."""

    name: str
    description: str
    choices: tuple[str, ...]
    """Empty where it takes any text."""
    is_list: bool


def _values_of(kind: object) -> tuple[str, ...]:
    if get_origin(kind) is Literal:
        return get_args(kind)
    if kind is bool:
        return ("true", "false")
    return tuple(value for member in get_args(kind) for value in _values_of(member))


READING_CONTROLS = {
    name: ReadingControl(
        name,
        description=" ".join((option.description or "").split()),
        choices=_values_of(option.annotation),
        is_list=option.annotation == list[str],
    )
    for name, option in ReadOptions.model_fields.items()
}


@dataclass
class Origin:
    """Where the form's table came from. The page holds it in hidden controls."""

    dataset: str = ""
    file_name: str = ""
    file_digest: str = ""
    """Blank where this form did not store the dataset."""
    read_with: str = "{}"
    """The reading options that gave the dataset, as JSON."""
    guess: str = ""
    """The target, where the service guessed it."""


@dataclass
class StartForm:
    reading: Json = field(default_factory=dict)
    """The reading options that are set, by name."""
    choices: Choices = field(default_factory=Choices)
    origin: Origin = field(default_factory=Origin)
    dataset: Dataset | None = None
    """The table that a job would run on."""
    columns: list[str] = field(default_factory=list)
    """The file's, as far as they are known."""
    table_refusal: str = ""
    job_refusal: str = ""
    lacks_settings: bool = False
    """Whether it starts from a job that had settings for which it has no control."""

    @classmethod
    def from_form(cls, posted: Posted) -> Self:
        reading: Json = {}
        for name, control in READING_CONTROLS.items():
            text = posted.get(name, "")
            if value := lines_of(text) if control.is_list else text:
                reading[name] = value
        origin = Origin(**{name: posted[name] for name in vars(Origin()) if name in posted})
        return cls(reading, Choices.from_form(posted), origin)

    @classmethod
    def on_stored(cls, dataset: Dataset) -> Self:
        """The form for a table whose file is not at hand."""
        form = cls({role: column for role in _ROLES if (column := getattr(dataset, role))})
        form.origin.file_name = dataset.name
        form.take(dataset)
        return form

    def take(self, dataset: Dataset) -> None:
        """Notes that the reading options, as they stand, gave this table."""
        self.reading["target"] = dataset.target
        if dataset.event:
            self.reading["event"] = dataset.event
        self.origin.dataset = dataset.id
        self.origin.read_with = json.dumps(self.reading)
        self.show(dataset)

    def show(self, dataset: Dataset) -> None:
        self.dataset = dataset
        names = [feature.name for feature in dataset.features]
        names += [column.name for column in dataset.ignored]
        names += [column for role in reversed(_ROLES) if (column := getattr(dataset, role))]
        self.columns = list(dict.fromkeys(names))

    def listed_features(self) -> tuple[list[Feature], int]:
        """Those that are ticked and the first that are looked for, and how many more are looked for."""
        assert self.dataset
        features = self.dataset.features
        wanted = self.choices.find.strip().casefold()
        matches = [each.name for each in features if wanted in each.name.casefold()]
        listed = {*self.choices.exclude, *self.choices.include, *matches[:_MOST_LISTED_FEATURES]}
        return [each for each in features if each.name in listed], len(set(matches) - listed)

    @property
    def criteria(self) -> list[str]:
        """Those to name. The default is the list's blank entry."""
        assert self.dataset
        return [name for name in criteria_serving(self.dataset) if name != Spec().criterion.name]

    @property
    def target_scales(self) -> tuple[str, ...]:
        """Only numbers have any."""
        assert self.dataset
        return get_args(ScaleName) if isinstance(self.dataset.target_kind, Numbers) else ()

    @property
    def searches(self) -> list[str]:
        """Those that need no setting. The search for real features has a control of its own."""
        return [
            name
            for name, kind in SEARCHES.items()
            if name != REAL_FEATURES_SEARCH and not any(each.is_required() for each in kind.model_fields.values())
        ]
