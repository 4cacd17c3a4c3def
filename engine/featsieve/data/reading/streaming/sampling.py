"""Drawing a sample of rows from a stream of their labels and units, in two passes.

It is a stratified sample without replacement (Cochran, Sampling Techniques, 1977, chapter 5), of rows or of whole
units. The strata are the classes. A rare one is drawn at a higher rate, and weights undo that. Memory grows with the
sample and with the number of units, and not with the table's rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from featsieve.data.table import Sample
from featsieve.findings import Finding
from featsieve.types import Floats, Ints

Keys = Callable[[], Iterator[pl.DataFrame]]
"""Starts a pass over the table's labelled rows. Each piece has `row`, `label` and, if there are units, `unit`."""

# A class is rare if its part of the sample would be under a fifth of an even part, and under this many rows, with
# which a rate is known to within a point and a half.
_RARE_PART = 0.2
_AMPLE_ROWS = 5_000
# Five folds of two. With fewer, it is better to have some rows of every unit.
_FEWEST_UNITS = 10


@dataclass(frozen=True)
class Draw:
    """The rows of a sample."""

    rows: Ints
    """Their places in the table, ascending."""
    weights: Floats
    """How much of the table each stands for, with a mean of 1."""
    sample: Sample

    def finding(self, row_group: str | None, row_weight: str | None) -> Finding:
        """What was kept, in words."""
        sample = self.sample
        message = f"This is a random sample of {sample.rows:,} of the table's {sample.total_rows:,} rows."
        if sample.whole_units:
            message += f" Each {row_group!r} was kept or left out whole."
        elif row_group:
            message += f" The rows of a {row_group!r} were not all kept, as too few of those would have fitted."
        if sample.weighted:
            message += (
                f" Rare classes were kept at a higher rate, and the weights in {row_weight!r} undo that, so scores "
                "describe the whole table."
            )
        return Finding(code="sampled", message=message)


def draw(keys: Keys, size: int, seed: int, most_classes: int) -> Draw | None:
    """About `size` rows, or None if the table has no more. With over `most_classes` labels, they are no classes."""
    counts = _count_rows(keys(), most_classes)
    if counts is None:
        return draw(lambda: (piece.with_columns(label=0) for piece in keys()), size, seed, most_classes)
    total = int(counts["rows"].sum())
    if total <= size:
        return None
    generator = np.random.default_rng(seed)
    whole_units = "unit" in counts.columns and counts["unit"].n_unique() * size / total >= _FEWEST_UNITS
    choose = _draw_units if whole_units else _draw_rows
    rows, weights = choose(keys, counts, size, generator)
    sample = Sample(rows=len(rows), total_rows=total, seed=seed, whole_units=whole_units, weighted=weights is not None)
    return Draw(rows, np.ones(len(rows)) if weights is None else weights / weights.mean(), sample)


def _count_rows(pieces: Iterator[pl.DataFrame], most_classes: int) -> pl.DataFrame | None:
    """The `rows` of each label in each unit, in order of appearance. None as soon as there are too many labels."""
    counts = []
    labels: set[int] = set()
    for piece in pieces:
        labels.update(piece["label"].unique().head(most_classes + 1))
        if len(labels) > most_classes:
            return None
        counts.append(_totals(piece.with_columns(rows=pl.lit(1, pl.Int64)), piece.drop("row").columns))
        # Merging only once the new counts outnumber the merged ones keeps both time and memory linear.
        if sum(map(len, counts[1:])) > len(counts[0]):
            counts = [_merged(counts)]
    return _merged(counts) if counts else pl.DataFrame({"rows": [0]})


def _merged(counts: list[pl.DataFrame]) -> pl.DataFrame:
    return _totals(pl.concat(counts), counts[0].drop("rows").columns)


def _totals(counts: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    return counts.group_by(by, maintain_order=True).agg(pl.col("rows").sum())


def _quotas(rows: Ints, class_rows: Ints, size: int) -> tuple[Ints, bool]:
    """How many rows to draw from each stratum, and whether their rates differ.

    A stratum of units holds other classes too, so `class_rows` says how many of its `rows` are of its own.
    """
    even_part = size / len(rows)
    enough = min(_RARE_PART * even_part, _AMPLE_ROWS)
    least_rates = np.minimum(1, np.minimum(enough / class_rows, even_part / rows))
    # The sample grows piecewise linearly with the common rate, and bends where that passes a stratum's least.
    bends = np.unique([0, *least_rates, 1])
    sizes = np.maximum(bends[:, None], least_rates) @ rows
    common_rate = np.interp(size, sizes, bends)
    rates = np.maximum(common_rate, least_rates)
    ends = np.round(np.cumsum(rates * rows)).astype(np.int64)
    quotas = np.diff(ends, prepend=0).clip(1, rows)
    return quotas, not np.allclose(rates, rates[0])


def _draw_rows(
    keys: Keys, counts: pl.DataFrame, size: int, generator: np.random.Generator
) -> tuple[Ints, Floats | None]:
    classes = _totals(counts, ["label"])
    totals = classes["rows"].to_numpy()
    quotas, uneven = _quotas(totals, totals, size)
    # Rows are numbered as if the table were sorted by class. The numbers are drawn first, and then met in the stream.
    next_numbers = np.cumsum(totals) - totals
    drawn = [
        first + generator.choice(total, quota, replace=False)
        for first, total, quota in zip(next_numbers, totals, quotas, strict=True)
    ]
    numbers_drawn = np.sort(np.concatenate(drawn))
    rows = []
    strata = []
    for piece in keys():
        stratum = piece["label"].replace_strict(classes["label"], np.arange(len(classes))).to_numpy()
        rank_in_class = piece.select(pl.int_range(pl.len()).over("label")).to_series().to_numpy()
        numbers = next_numbers[stratum] + rank_in_class
        kept = numbers_drawn.take(numbers_drawn.searchsorted(numbers), mode="clip") == numbers
        next_numbers += np.bincount(stratum, minlength=len(classes))
        rows.append(piece["row"].to_numpy()[kept])
        strata.append(stratum[kept])
    weights = (totals / quotas)[np.concatenate(strata)]
    return np.concatenate(rows), weights if uneven else None


def _draw_units(
    keys: Keys, counts: pl.DataFrame, size: int, generator: np.random.Generator
) -> tuple[Ints, Floats | None]:
    units = _units_by_rarest_class(counts)
    stratum = units["stratum"].to_numpy()
    unit_rows = units["rows"].to_numpy()
    totals = np.bincount(stratum, unit_rows).astype(np.int64)
    class_rows = np.bincount(stratum, units["class_rows"].to_numpy()).astype(np.int64)
    quotas, uneven = _quotas(totals, class_rows, size)
    if not uneven:
        # Without weights, a quota that ends within a unit would shift the classes' shares.
        stratum = np.zeros_like(stratum)
        totals = totals.sum(keepdims=True)
        quotas = np.array([size])
    unit_weights = np.zeros(len(units))
    for index, quota in enumerate(quotas):
        shuffled = generator.permutation(np.flatnonzero(stratum == index))
        fitting = max(1, int(np.cumsum(unit_rows[shuffled]).searchsorted(quota, "right")))
        chosen = shuffled[:fitting]
        unit_weights[chosen] = totals[index] / unit_rows[chosen].sum()
    drawn = units.select("unit", weight=unit_weights).filter(pl.col("weight") > 0)
    kept = pl.concat(piece.join(drawn, "unit", maintain_order="left") for piece in keys())
    return kept["row"].to_numpy(), kept["weight"].to_numpy() if uneven else None


def _units_by_rarest_class(counts: pl.DataFrame) -> pl.DataFrame:
    """Each `unit` with its `rows`, the `stratum` of its rarest class from 0, and its `class_rows` of that class."""
    rarity = _totals(counts, ["label"]).sort("rows", maintain_order=True).select("label").with_row_index("stratum")
    rarest_first = counts.join(rarity, "label", maintain_order="left").sort("stratum", maintain_order=True)
    units = rarest_first.group_by("unit", maintain_order=True).agg(
        pl.col("stratum").first(), class_rows=pl.col("rows").first(), rows=pl.col("rows").sum()
    )
    # A class that is no unit's rarest makes no stratum.
    return units.with_columns(pl.col("stratum").rank("dense").cast(pl.Int64) - 1)
