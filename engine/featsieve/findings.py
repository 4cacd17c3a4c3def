"""What a caller should know of a table or a result, in a form that a program can act on."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from featsieve.types import Model
from featsieve.wording import listing

Code = Literal[
    # How the file was read.
    "file_layout",
    "rows_dropped",
    "formatted_numbers",
    "sampled",
    # Its columns.
    "constant_columns",
    "wild_cells",
    "mixed_columns",
    "codes_as_categories",
    "similar_categories",
    "possible_identifier",
    "renamed_columns",
    "leak",
    "possible_leak",
    # Its target.
    "target_reading",
    "target_scale",
    "wild_target",
    "possible_event",
    "one_class",
    "rare_classes",
    "similar_labels",
    # Its rows.
    "row_structure",
    "copied_rows",
    "synthetic_rows",
    # The search.
    "cut_short",
    "undecided",
    "failed_subsets",
    "forced_columns",
    "smaller_subset",
    "size_costs_score",
    # The estimate.
    "chance",
    "rival_better",
    "no_estimate",
    "unscored_folds",
    "test_set",
    "other",
]
"""docs/results.md says what each means."""

_LISTED_COLUMNS = 50


class Finding(Model):
    """One thing to know before relying on a table or a result."""

    code: Code
    """Its kind, for a program to act on."""
    columns: list[str] = Field(default_factory=list)
    """The columns that it is about, if any."""
    message: str
    """The same in words, for a person."""

    def without(self, columns: Collection[str]) -> "Finding | None":
        """What is left of it for a job that leaves these columns out. None where it is only about them."""
        left = [name for name in self.columns if name not in columns]
        if len(left) == len(self.columns):
            return self
        if not left:
            return None
        message = self.message.replace(listing(self.columns, _LISTED_COLUMNS), listing(left, _LISTED_COLUMNS), 1)
        return Finding(code=self.code, columns=left, message=message)


def about_columns(code: Code, doubt: str, columns: Sequence[str], advice: str = "") -> list[Finding]:
    """A finding whose message lists these columns after `doubt`, or none if there are no columns."""
    if not columns:
        return []
    message = f"{doubt}: {listing(columns, _LISTED_COLUMNS)}. {advice}".rstrip()
    return [Finding(code=code, columns=list(columns), message=message)]


class WithFindings(Model):
    """A model with `findings`, whose messages are its `warnings`."""

    warnings: list[str] = Field(default_factory=list)
    """The messages of `findings`."""
    findings: list[Finding] = Field(default_factory=list)
    """What to know before relying on it. A pipeline can stop on a `code`, such as `leak`."""

    @model_validator(mode="after")
    def _list_the_messages(self) -> Self:
        # Earlier releases stored the messages alone.
        known = {finding.message for finding in self.findings}
        untyped = [Finding(code="other", message=text) for text in self.warnings if text not in known]
        self.findings = [*untyped, *self.findings]
        self.add_findings([])
        return self

    def add_findings(self, findings: Iterable[Finding]) -> None:
        self.findings = [*self.findings, *findings]
        self.warnings = [finding.message for finding in self.findings]
