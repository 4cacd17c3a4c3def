"""Columns that give the target away."""

import numpy as np
import polars as pl
import pytest

from tests.reading.samples import read, warned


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


def leaks(columns, target, **options):
    table = read(pl.DataFrame(columns | {"class": target}, nan_to_null=True).write_csv(), **options)
    return [each.columns for each in table.info.findings if each.code == "leak"]


RANDOM = np.random.default_rng(0)
OTHERS = {f"other{place}": RANDOM.normal(size=600) for place in range(15)}
A, B, C = RANDOM.lognormal(3, 0.5, (3, 600))
START = RANDOM.uniform(0, 1e5, 600)
NOW_AND_THEN = RANDOM.random(600) < 0.02


@pytest.mark.parametrize(
    ("parts", "target"),
    [
        ({"a": A, "b": B}, A + B),
        ({"a": A.round(1), "b": B.round(1), "c": C.round(1)}, (A + 1.2 * B - C).round(1)),
        ({"price": A, "amount": B}, A * B),
        ({"start": START, "end": START + A}, A),
        ({"a": A, "b": B}, np.where(NOW_AND_THEN, C, A + B)),
        ({"a": np.where(C > 30, np.nan, A), "b": B}, A + B),
    ],
    ids=["sum", "rounded", "product", "difference", "some totals wrong", "gaps"],
)
def test_the_parts_of_a_target_are_named_together(parts, target):
    assert leaks(OTHERS | parts, target) == [list(parts)]


def test_each_set_of_parts_is_a_finding():
    share = RANDOM.random(600)
    columns = {"a": A, "b": B, "men": (A + B) * share, "women": (A + B) * (1 - share)}
    assert sorted(leaks(columns, A + B)) == [["a", "b"], ["men", "women"]]


def test_a_good_fit_is_no_leak():
    assert leaks(OTHERS | {"a": A, "b": B}, A + B + RANDOM.normal(size=600)) == []
    assert leaks(OTHERS, np.where(NOW_AND_THEN, A, 0)) == []


def test_values_or_gaps_that_together_fix_the_class_are_named():
    flags = {f"flag{place}": RANDOM.integers(0, 3, 600) for place in range(12)}
    first, second, third = RANDOM.random((3, 600)) < 0.5
    gaps = {"a": np.where(first, A, np.nan), "b": np.where(second, B, np.nan)}
    assert leaks(OTHERS | flags | gaps, first ^ second) == [["a", "b"]]
    assert leaks(OTHERS | flags | gaps, first | second) == [["a", "b"]]
    design = {"strain": np.where(first, "wild", "mutant"), "dose": second * 10, "task": third}
    assert leaks(OTHERS | flags | design, 4 * first + 2 * second + third) == [list(design)]
    assert leaks(OTHERS | flags | gaps, (first | second) ^ NOW_AND_THEN) == []


def test_traits_that_single_out_a_patient_are_no_leak():
    patient = np.arange(600) % 20
    columns = {"patient": patient, "ward": patient % 4, "band": patient % 5}
    assert leaks(columns, RANDOM.integers(0, 2, 20)[patient], row_group="patient") == []


def test_a_column_that_gives_a_survival_time_or_its_event_away_is_named():
    dead = C > 20
    columns = {"dead": dead, "years": A / 365, "cause": np.where(dead, "illness", "none")}
    assert leaks(OTHERS | columns, A, event="dead") == [["years"], ["cause"]]
