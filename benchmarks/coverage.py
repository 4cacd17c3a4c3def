"""Whether the plain request's interval holds the truth, for independent rows, groups, series and panels.

    python -m benchmarks.coverage [tables of each kind] [kind ...]

Each table is read as a frame with no option set, so its structure has to be found. The truth is the score of the
returned features under the returned model, fitted to the whole table, on many fresh rows of the kind that the estimate
claims. Each fresh row is of a new unit, at a time so much later that the series have forgotten the table. Half of the
tables have classes.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from featsieve.data.reading import ReadOptions
from featsieve.data.reading.frames import read_frame
from featsieve.execution.in_process import select
from featsieve.spec import Spec

FEATURES = 10
EFFECTS = np.array([0.8, 0.6, 0.4])
FRESH_ROWS = 5000
MEMORY = 0.85
"""The correlation of a series with itself one period earlier."""
FORGOTTEN_AFTER = 50
FIRST_DAY = np.datetime64("2020-01-01")


@dataclass(frozen=True)
class Kind:
    """How the variance of every feature, and of the target's noise, is shared out."""

    question: str
    shapes: tuple[tuple[int, int], ...]
    """The units and periods that a table may have."""
    of_unit: float = 0.0
    of_own_series: float = 0.0
    of_common_series: float = 0.0

    @property
    def has_time(self) -> bool:
        return self.of_own_series > 0


KINDS = {
    "independent rows": Kind("for new rows", ((40, 1), (120, 1), (400, 1))),
    "groups": Kind("for new units", ((16, 8), (40, 5), (60, 8)), of_unit=0.8),
    "series": Kind("for later periods:", ((1, 200), (1, 500), (3, 150)), of_own_series=0.9),
    "panels": Kind(
        "for later periods of new units",
        ((12, 40), (30, 16), (60, 8)),
        of_unit=0.4,
        of_own_series=0.3,
        of_common_series=0.2,
    ),
}


def series(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Stationary, with a variance of 1, along the last axis."""
    shocks = random.normal(size=(*shape[:-1], FORGOTTEN_AFTER + shape[-1]))
    return lfilter([np.sqrt(1 - MEMORY**2)], [1, -MEMORY], shocks)[..., FORGOTTEN_AFTER:]


def rows_of(
    kind: Kind, shape: tuple[int, int], has_signal: bool, has_classes: bool, random: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    units, periods = shape
    columns = FEATURES + 1
    own_share = 1 - kind.of_unit - kind.of_own_series - kind.of_common_series
    cells = (
        np.sqrt(own_share) * random.normal(size=(columns, units, periods))
        + np.sqrt(kind.of_unit) * random.normal(size=(columns, units, 1))
        + np.sqrt(kind.of_own_series) * series((columns, units, periods), random)
        + np.sqrt(kind.of_common_series) * series((columns, 1, periods), random)
    ).reshape(columns, -1)
    y = cells[-1]
    if has_signal:
        y = 0.7 * y + EFFECTS @ cells[: len(EFFECTS)]
    X = pd.DataFrame(cells[:-1].T, columns=[f"x{column}" for column in range(FEATURES)])
    return X, y > 0 if has_classes else y


def with_keys(X: pd.DataFrame, kind: Kind, shape: tuple[int, int]) -> pd.DataFrame:
    """With the columns that name the rows' periods and units, where they have any."""
    units, periods = shape
    unit, period = np.divmod(np.arange(len(X)), periods)
    if kind.has_time:
        X = X.assign(day=FIRST_DAY + period)
    if units > 1 and periods > 1:
        X = X.assign(**{"source" if kind.has_time else "patient_id": [f"u{each}" for each in unit]})
    return X


def trial(kind: Kind, has_signal: bool, seed: int) -> dict[str, float]:
    random = np.random.default_rng([seed, has_signal, list(KINDS.values()).index(kind)])
    has_classes = seed % 2 == 0
    shape = kind.shapes[seed % len(kind.shapes)]
    X, y = rows_of(kind, shape, has_signal, has_classes, random)
    table, _ = read_frame(with_keys(X, kind, shape), y, ReadOptions(), None, None)
    names = [feature.name for feature in table.info.features]
    # A few series keep their names as a feature, which fresh rows of a new unit could not have.
    result = select(Spec(exclude=[name for name in names if name not in X]), table)
    found = result.validation
    if found is None or found.interval is None:
        return {"held": 0, "chance": 0}
    assert kind.question in (found.question or ""), found.question

    known, _ = read_frame(X, y, ReadOptions(), None, None)
    fresh, _ = read_frame(
        *rows_of(KINDS["independent rows"], (FRESH_ROWS, 1), has_signal, has_classes, random), ReadOptions(), None, None
    )
    model = {**result.model, "cv": {}}
    given = {"name": "given", "subsets": [result.features]}
    settings = {"criterion": model, "search": given, "target_scale": result.target_scale}
    spec = Spec.model_validate({**settings, "validation": {"dataset": "fresh"}})
    truth = select(spec, known, fresh).validation.score
    low, high = found.interval
    return {
        "held": low <= truth <= high,
        "flattered": truth < low,
        "chance": any(finding.code == "chance" for finding in result.findings),
        "error": found.score - truth,
        "width": high - low,
    }


def main() -> None:
    tables = int(sys.argv[1]) if len(sys.argv) > 1 else 60
    print("| Rows | Signal | Interval holds the truth | Truth below it | Called chance | Median error | Median width |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name in sys.argv[2:] or KINDS:
        kind = KINDS[name]
        for has_signal in (False, True):
            trials = pd.DataFrame([trial(kind, has_signal, seed) for seed in range(tables)], dtype=float)
            shares = " | ".join(f"{trials[column].sum() / tables:.0%}" for column in ("held", "flattered", "chance"))
            medians = f"{trials['error'].median():+.2f} | {trials['width'].median():.2f}"
            print(f"| {name} | {'yes' if has_signal else 'no'} | {shares} | {medians} |", flush=True)


if __name__ == "__main__":
    main()
