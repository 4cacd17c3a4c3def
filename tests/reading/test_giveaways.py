"""Columns that give the target away."""

import numpy as np
import polars as pl

from tests.reading.samples import (
    read,
    warned,
)


def test_a_column_that_is_filled_or_non_zero_for_one_class_is_named():
    random = np.random.default_rng(0)
    bad = random.random(1000) < 0.15
    frame = pl.DataFrame(
        {
            "recovered": np.where(bad & (random.random(1000) < 0.6), random.random(1000), 0),
            "agency": [None if not is_bad or row % 3 else "ab"[row % 2] for row, is_bad in enumerate(bad)],
            "rare by chance": np.where(~bad & (np.arange(1000) < 20), 1, 0),
            "mostly zero": random.poisson(0.1, 1000),
            "class": bad,
        }
    )
    assert warned(read(frame.write_csv()), "for only one class: 'recovered', 'agency'.")
    claims = frame.with_columns((pl.col("class") * pl.Series(random.random(1000))).alias("class"))
    assert warned(read(claims.write_csv()), "only where it is not: 'recovered', 'agency'.")


def test_a_column_that_gives_a_numeric_target_away_is_named():
    random = np.random.default_rng(0)
    price = random.lognormal(size=500)
    columns = {
        "logarithm": -np.log(price),
        "in euros": np.where(np.arange(500) == 7, np.nan, price * 0.9 + random.normal(size=500) / 1000),
        "good predictor": price + random.normal(size=500) / 5,
        "constant": np.ones(500),
    }
    assert warned(read(pl.DataFrame(columns | {"class": price}).write_csv()), "target away: 'logarithm', 'in euros'.")
