"""The half of the form that describes the job. Features are held by name, so they survive reading the file again."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Self

from starlette.datastructures import ImmutableMultiDict

from featsieve.report.wording import named
from featsieve.types import Json
from featsieve.wire.models import Dataset
from featsieve_service.pages.controls import as_value, names_in

Posted = ImmutableMultiDict[str, str]

REAL_FEATURES_SEARCH = "stability_selection"
_TICKS = ("exclude", "include")


def lines_of(text: str) -> list[str]:
    """The entries of a control that takes one a line."""
    return [line for line in text.splitlines() if line.strip()]


def features_among(columns: Iterable[str], dataset: Dataset) -> list[str]:
    """Those that are features, in the table's order."""
    wanted = set(columns)
    return [feature.name for feature in dataset.features if feature.name in wanted]


@dataclass
class Choices:
    """Each control's value, as it was typed. A blank leaves the matter to the service."""

    goal: str = "predict"
    """`predict` asks for the features that predict, and `real` for those that are real."""
    bound: str = "exactly"
    size: str = ""
    tolerance: str = ""
    fdr: str = ""
    criterion: str = ""
    search: str = ""
    target_scale: str = ""
    seconds: str = ""
    incumbent: str = ""
    unvalidated: str = ""
    exclude: list[str] = field(default_factory=list)
    """A tick stays while its column is no feature, such as the target, and counts again once it is."""
    include: list[str] = field(default_factory=list)
    find: str = ""
    """Narrows the list of features. It is no part of the job."""

    @classmethod
    def from_form(cls, posted: Posted) -> Self:
        choices = cls()
        for control in fields(cls):
            if control.name in _TICKS:
                setattr(choices, control.name, names_in(posted.getlist(control.name)))
            elif control.name in posted:
                setattr(choices, control.name, posted[control.name])
        # A finding's button stands for the ticks of its columns.
        choices.exclude += names_in(posted.getlist("leave_out"))
        return choices

    def as_form(self) -> Iterator[tuple[str, str]]:
        """The controls' names and values that `from_form` reads."""
        for name, value in vars(self).items():
            if name in _TICKS:
                yield from ((name, as_value(feature)) for feature in value)
            else:
                yield name, value

    @classmethod
    def from_request(cls, request: Json, dataset: Dataset) -> Self:
        """As much of a job's request as the form can show."""
        choices = cls(
            tolerance=str(request.get("tolerance", "")),
            criterion=_name_of(request.get("criterion")),
            search=_name_of(request.get("search")),
            target_scale=request.get("target_scale", ""),
            seconds=str(request.get("budget", {}).get("seconds") or ""),
            incumbent="\n".join(named(request.get("incumbent", []), dataset)),
            exclude=named(request.get("exclude", []), dataset),
            include=named(request.get("include", []), dataset),
        )
        size = request.get("size")
        if isinstance(size, int):
            choices.size = str(size)
        elif size and size.get("max"):
            choices.bound = "at most"
            choices.size = str(size["max"])
        if request.get("validation") is False:
            choices.unvalidated = "on"
        if choices.search == REAL_FEATURES_SEARCH:
            choices.goal = "real"
            choices.search = ""
            if isinstance(request["search"], dict):
                choices.fdr = str(request["search"]["fdr"])
        return choices

    def as_request(self, dataset: Dataset) -> Json:
        """The job that the form shows. The controls of the other goal are hidden, and so do not count."""
        request: Json = {
            "dataset": dataset.id,
            "exclude": features_among(self.exclude, dataset),
            "include": features_among(self.include, dataset),
            **(self._real_features() if self.goal == "real" else self._predicting_features()),
        }
        if self.target_scale:
            request["target_scale"] = self.target_scale
        if self.seconds:
            request["budget"] = {"seconds": _number(self.seconds)}
        if self.unvalidated:
            request["validation"] = False
        elif "criterion" in request or "search" in request:
            request["validation"] = True
        return request

    def forget_features(self) -> None:
        """What was said of one table's features does not hold for the next."""
        self.exclude = []
        self.include = []
        self.incumbent = ""
        self.find = ""

    def _real_features(self) -> Json:
        search: Json = {"name": REAL_FEATURES_SEARCH}
        if self.fdr:
            search["fdr"] = _number(self.fdr)
        return {"search": search}

    def _predicting_features(self) -> Json:
        typed = {
            "size": _number(self.size),
            "tolerance": _number(self.tolerance),
            "criterion": self.criterion,
            "search": self.search,
        }
        request: Json = {name: value for name, value in typed.items() if value != ""}
        if self.size and self.bound == "at most":
            request["size"] = {"max": request["size"]}
        if incumbent := lines_of(self.incumbent):
            request["incumbent"] = [name.strip() for name in incumbent]
        return request


def _name_of(choice: str | Json | None) -> str:
    """A criterion's or a search's, whether or not it has settings."""
    if isinstance(choice, dict):
        return str(choice["name"])
    return choice or ""


def _number(text: str) -> int | float | str:
    """Other text is left for the request's own check to refuse."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text
