"""What the front page calls its controls, so that advice on a page can name them, and what they can carry."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from featsieve.report.headlines import VALIDATION_ON
from featsieve.report.messages import in_terms

LABELS = {
    "target": "The column to predict",
    "event": "Event column",
    "exclude": "Leave out",
    "include": "Covariate",
    "size": "How many features",
    "tolerance": "Tolerance",
    "fdr": "False discovery rate",
    "criterion": "Criterion",
    "search": "Search",
    "target_scale": "Scale of the target",
    "budget": "Time limit",
    "incumbent": "Features in use",
    "validation": "Skip the validation",
}
"""By the field that each sets. The other reading options go by their own names."""

TERMS = {field: f"“{label}”" for field, label in LABELS.items()}
TERMS |= {
    "search.fdr": TERMS["fdr"],
    "budget.seconds": TERMS["budget"],
    "size.max": TERMS["size"],
    VALIDATION_ON: f"{TERMS['validation']} unticked",
}
TERMS_OF_A_TABLE = TERMS | {"ignore": TERMS["exclude"]}
"""Once a table has been read, a tick does what `ignore` does, and needs no file."""

# A refusal starts each fault with its field, and for an entry of a list its place, as in "include.0: ...".
_FAULTY_FIELD = re.compile(r"(?:^|(?<=; ))([a-z_.]+?)(?:\.\d+)?(?=: )")


def refusal_in_terms(refusal: str) -> str:
    return in_terms(_FAULTY_FIELD.sub(r"`\1`", refusal), TERMS)


def as_value(name: str) -> str:
    """A feature's name as a form can carry it. A browser would alter its line breaks and control characters."""
    return quote(name, safe="")


def as_one_value(names: Iterable[str]) -> str:
    """Several features' names, for a button to carry."""
    return " ".join(map(as_value, names))


def names_in(values: Iterable[str]) -> list[str]:
    """The names that `as_value` or `as_one_value` made these values of."""
    return [unquote(part) for value in values for part in value.split()]
