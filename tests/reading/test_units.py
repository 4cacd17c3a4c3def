"""Numbers with units, money in thousands and millions, and the marks that statistics offices write for gaps."""

import pytest

from featsieve.data.conforming import misfits
from tests.reading.samples import column, found, labels, read, refusal, text, with_column

NUMBERS = [row * 7 % 24 + 1 for row in range(24)]


def table_with(cells, **dialect):
    return text(with_column("amount", cells), **dialect)


def as_target(cells):
    return text([["a", "class"], *([row % 7 + 0.5, cell] for row, cell in enumerate(cells))])


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        ("{} CC", "CC"),
        ("{}kg", "kg"),
        ("{} km/h", "km/h"),
        ("{} sq ft", "sq ft"),
        ("{}°C", "°C"),
        ("{} m²", "m²"),
        ("{} m2", "m2"),
        ("{}K", "K"),
        ("{} m", "m"),
        ("USD {}", "USD"),
        ("{} EUR", "EUR"),
    ],
)
def test_one_unit_throughout_is_a_number(form, unit):
    numbers = [number / 4 - 2 for number in NUMBERS]
    cells = [form.format(number) for number in numbers]
    table = read(table_with(cells))
    assert column(table, "amount") == numbers
    assert table.info.features[-1].unit == unit
    assert found(table, "formatted_numbers").columns == ["amount"]
    assert read(as_target(cells)).labels.tolist() == numbers


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["€2.7M", "€450K", "€0", "€950"], [2_700_000, 450_000, 0, 950]),
        (["$1.1m", "$1,200.5k", "-$3bn", "$5"], [1_100_000, 1_200_500, -3e9, 5]),
        (["2.5 M€", "40 k€"], [2_500_000, 40_000]),
        (["1.5M", "12K", "870"], [1_500_000, 12_000, 870]),
        (["1 year", "2 Years", "0"], [1, 2, 0]),
        (["74 bhp", "null bhp", "None", "88.5 bhp", "90 bhp", "60 bhp"], [74, None, None, 88.5, 90, 60]),
        (["1,248 CC", "998.5 CC"], [1248, 998.5]),
        (["..", "1.5", ":", "2"], [None, 1.5, None, 2]),
        ([".."], [None]),
    ],
)
def test_the_values_of_money_and_of_gaps(cells, numbers):
    repeats = 24 // len(cells)
    assert column(read(table_with(cells * repeats)), "amount") == numbers * repeats


def test_a_decimal_comma_before_a_unit():
    assert column(read("a;class\n1,5 kg;x\n2,25 kg;y\n"), "a") == [1.5, 2.25]
    assert "`decimal`" in refusal("a;class\n" + "".join(f"1,{row + 100} kg;{row % 2}\n" for row in range(20)))


@pytest.mark.parametrize(
    "forms",
    [
        ("{} kg", "{} lb"),
        ("{} g", "{} kg", "{} t"),
        ("{} mW", "{} MW"),
        ("${}M", "€{}M"),
        ("${}", "€{}"),
        ("${}", "€{}K"),
        ("{} kg", "{} kg", "{}"),
    ],
)
def test_mixed_units_are_refused(forms):
    cells = [forms[row % len(forms)].format(number) for row, number in enumerate(NUMBERS)]
    assert "more than one unit" in refusal(table_with(cells))
    assert "more than one unit" in refusal(as_target(cells))


def test_a_stray_word_among_quantities_is_named():
    cells = [f"{number} kg" for number in NUMBERS]
    cells[2] = "heavy"
    assert "'heavy' in row 3" in refusal(table_with(cells))


@pytest.mark.parametrize(
    "cells",
    [
        [f"{row % 7 + 1}{'AB'[row % 2]}" for row in range(24)],
        ["1st", "2nd", "3rd"] * 8,
        ["512 MB", "2 GB"] * 12,
        ["007X", "012X"] * 12,
        ["LOT 1", "LOT 2"] * 12,
        ["..", "red", "blue"] * 8,
    ],
)
def test_codes_and_a_few_sizes_stay_categories(cells):
    assert column(read(table_with(cells)), "amount") == cells
    assert labels(read(as_target(cells))) == cells


def test_a_few_doses_are_classes_as_they_are_written():
    assert labels(read(as_target(["10 mg", "20 mg"] * 9))) == ["10 mg", "20 mg"] * 9


def test_prices_are_numbers_however_few_and_uneven():
    prices = [price for price in range(1, 13) for _ in range(20 if price % 2 else 3)]
    assert read(as_target([f"${price}K" for price in prices])).labels.tolist() == [1000 * price for price in prices]


@pytest.mark.parametrize("gap", ["..", ":", "None"])
def test_a_gap_in_a_numeric_target_is_no_label(gap):
    table = read(as_target([1.5, gap, *NUMBERS]))
    assert table.labels.tolist() == [1.5, *NUMBERS]
    assert table.info.source.dropped_rows == 1


def test_a_test_set_in_another_unit_does_not_fit():
    kilos, capitals, pounds = (read(table_with([f"{n} {unit}" for n in NUMBERS])).info for unit in ("kg", "KG", "lb"))
    assert misfits(capitals, kilos) == []
    assert misfits(pounds, kilos) == ["'amount' is in 'kg' in the dataset but in 'lb' in the test set"]
