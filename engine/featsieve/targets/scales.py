"""The scales of a numeric target, on which a few rows cannot decide a squared error."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from featsieve.types import Floats, Ints

ScaleName = Literal["linear", "trimmed", "scaled", "log", "classes"]
"""`linear` is the target as it is. On `trimmed` its wild values count as its median. `scaled` divides it by a power
of ten and `log` takes its logarithm, and both then trim it. `classes` makes a class of each of its few numbers."""

# In fewer rows, nothing tells a tail from chance.
_FEWEST_ROWS = 20
# A tail is long past this kurtosis. A normal sample has 3 and an exponential one 9; a log-normal one reaches it where
# its logarithm's deviation is 0.6, and 1% of its rows then hold 30% of its variance.
_LONG_TAIL_KURTOSIS = 12.0
# A sample's kurtosis is less than its number of rows, so a small one's limit is lower, down to twice the normal one.
_ROWS_PER_KURTOSIS = 8
_LEAST_LONG_TAIL_KURTOSIS = 6.0
# A logarithm must leave at most this share of the kurtosis. It does nothing for a target that is 0 or about 100.
_MOST_KURTOSIS_LEFT = 0.7
# A wild value is this many times as far from the median as any that is not wild.
_WILD_LEAP = 3
_MOST_WILD_SHARE = 0.02
_FEW_WILD_ROWS = 2
# Beside zeros, the logarithm is about linear below this quantile of the other values.
_LINEAR_QUANTILE = 0.1
# Past ten to this power, or below its inverse, a sum of squares leaves the range of the 32-bit floats that trees use.
_GREATEST_MAGNITUDE = 15
_GREATEST_EXPONENT = math.floor(math.log(np.finfo(float).max))


@dataclass(frozen=True)
class Scale:
    """How a target's values become the labels that a job selects and scores on."""

    name: ScaleName = "linear"
    unit: float = 0.0
    """For `scaled`, the divisor. For `log`, 0 is the plain logarithm, and otherwise a distance d from `origin` becomes
    log(1 + d / unit), with its sign."""
    origin: float = 0.0
    signed: bool = False
    """Whether the values that it was fitted to lie on both sides of `origin`."""

    @staticmethod
    def fitted(name: ScaleName, values: Floats) -> "Scale":
        """The scale of this name for these values. Of the logarithms it is the simplest that leaves no long tail."""
        if name == "scaled":
            return Scale(name, 10.0 ** _magnitude(Scale("trimmed").labels_of(values)))
        if name != "log":
            return Scale(name)
        logarithms = list(_logarithms(values))
        return next((each for each in logarithms if not _has_long_tail(each.labels_of(values))), logarithms[0])

    @staticmethod
    def suited_to(values: Floats) -> "Scale":
        """The simplest scale on which these values have squares, and no few of them hold much of their variance."""
        trimmed = Scale("trimmed")
        kept = trimmed.labels_of(values)
        if _has_long_tail(values):
            logarithm = Scale.fitted("log", values)
            # The far end of a tail can look wild. It is not, if the logarithm brings it in line with the rest.
            is_a_tail = _has_long_tail(kept) or not len(logarithm.wild_rows(values))
            if is_a_tail and _kurtosis(logarithm.labels_of(values)) <= _MOST_KURTOSIS_LEFT * _kurtosis(kept):
                return logarithm
        if abs(_magnitude(kept)) > _GREATEST_MAGNITUDE:
            return Scale.fitted("scaled", values)
        return Scale() if kept is values else trimmed

    @property
    def formula(self) -> str:
        """What becomes of a value y that is not wild."""
        if self.name == "scaled":
            return f"y / {self.unit:g}"
        if self.name != "log":
            return "y"
        if not self.unit:
            return "log(y)"
        if not self.signed:
            return f"log(1 + y / {self.unit:g})"
        distance = f"y - {self.origin:g}".replace("- -", "+ ") if self.origin else "y"
        return f"sign({distance}) * log(1 + abs({distance}) / {self.unit:g})"

    def labels_of(self, values: Floats) -> Floats:
        """The same array, where nothing changes."""
        labels = self._transformed(values)
        wild = self.wild_rows(values)
        if len(wild):
            labels = labels.copy()
            labels[wild] = np.median(labels)
        return labels

    def wild_rows(self, values: Floats) -> Ints:
        """The places of the values that count as the median, ascending."""
        if self.name in ("linear", "classes"):
            return np.empty(0, np.int64)
        return _wild_rows(self._transformed(values))

    def in_units(self, labels: Floats) -> Floats:
        """Labels or predictions on this scale, in the target's own units."""
        if self.name == "scaled":
            return labels * self.unit
        if self.name != "log":
            return labels
        limit = _GREATEST_EXPONENT - math.log(max(self.unit, 1))
        labels = np.clip(labels, -limit, limit)
        if not self.unit:
            return np.exp(labels)
        return np.asarray(self.origin + np.sign(labels) * self.unit * np.expm1(np.abs(labels)))

    def _transformed(self, values: Floats) -> Floats:
        if self.name == "scaled":
            return values / self.unit
        if self.name != "log":
            return values
        if not self.unit:
            # A test set may hold a zero where the dataset has none. It counts as the least value above zero.
            positive = values[values > 0]
            return np.log(np.maximum(values, positive.min() if len(positive) else 1.0))
        distances = values - self.origin
        return np.asarray(np.sign(distances) * np.log1p(np.abs(distances) / self.unit))


def _logarithms(values: Floats) -> Iterator[Scale]:
    """Those that these values allow, the simplest first."""
    if values.min() > 0:
        yield Scale("log")
    if values.min() >= 0:
        yield Scale("log", _rounded(np.quantile(values[values > 0], _LINEAR_QUANTILE)))
    median = float(np.quantile(values, 0.5, method="lower"))
    distances = np.abs(values - median)
    yield Scale("log", _rounded(np.median(distances[distances > 0])), float(f"{median:g}"), signed=True)


def _rounded(unit: float | np.floating) -> float:
    """To two digits, so that the formula that is shown is the one that was used."""
    return float(f"{unit:.2g}")


def _magnitude(values: Floats) -> int:
    """The power of ten of the largest."""
    largest = float(np.abs(values).max())
    return math.floor(math.log10(largest)) if largest else 0


def _kurtosis(values: Floats) -> float:
    # Divided first, since the fourth power of a large value overflows.
    deviations = values / (np.abs(values).max() or 1.0)
    deviations -= deviations.mean()
    squares = deviations**2
    variance = squares.mean()
    return float(np.mean((squares / variance) ** 2)) if variance else 0.0


def _has_long_tail(values: Floats) -> bool:
    limit = np.clip(len(values) / _ROWS_PER_KURTOSIS, _LEAST_LONG_TAIL_KURTOSIS, _LONG_TAIL_KURTOSIS)
    return len(values) >= _FEWEST_ROWS and _kurtosis(values) > float(limit)


def _wild_rows(values: Floats) -> Ints:
    """The few rows that lie beyond a leap in the distances from the median, and make a long tail."""
    if not _has_long_tail(values):
        return np.empty(0, np.int64)
    distances = np.abs(values - np.median(values))
    ordered = np.sort(distances[distances > 0])
    # Where most values are zero, those that are not must still far outnumber the wild ones.
    most_wild = min(max(_FEW_WILD_ROWS, int(_MOST_WILD_SHARE * len(values))), len(ordered) // 4)
    farthest = ordered[len(ordered) - most_wild - 1 :]
    leaps = np.flatnonzero(farthest[1:] / _WILD_LEAP > farthest[:-1])
    if not len(leaps):
        return np.empty(0, np.int64)
    return np.flatnonzero(distances > farthest[leaps[0]])
