import numpy as np
import pandas as pd
import pytest

from tests.public_data import shared_file
from tests.reading.samples import column, labels, names, read, warned

WINE_QUALITY = {"3": 10, "4": 53, "5": 681, "6": 638, "7": 199, "8": 18}
SEGMENTS = dict.fromkeys(["BRICKFACE", "CEMENT", "FOLIAGE", "GRASS", "PATH", "SKY", "WINDOW"], 30)
FRUIT = {"apple": 19, "lemon": 16, "mandarin": 5, "orange": 19}
# The target, the columns to ignore, and then the features, missing cells and classes to be found.
RAW = {
    "wdbc.data": ("2", ["1"], 30, 0, {"B": 357, "M": 212}),
    "data.csv": ("diagnosis", [], 30, 0, {"B": 357, "M": 212}),
    "glass.data": ("11", [], 9, 0, {"1": 70, "2": 76, "3": 17, "5": 13, "6": 9, "7": 29}),
    "processed.cleveland.data": ("14", [], 13, 6, {"0": 164, "1": 55, "2": 36, "3": 35, "4": 13}),
    "horse-colic.data": ("24", ["3", "23", "25", "26", "27", "28"], 21, 1604, {"1": 191, "2": 109}),
    "segmentation.data": ("1", [], 19, 0, SEGMENTS),
    "seeds_dataset.txt": ("8", [], 7, 0, {"1": 70, "2": 70, "3": 70}),
    "fruit_data_with_colors.txt": ("fruit_name", ["fruit_label", "fruit_subtype"], 4, 0, FRUIT),
    "winequality-red.csv": ("quality", [], 11, 0, WINE_QUALITY),
    "winequality-red-decimal-comma.csv": ("quality", [], 11, 0, WINE_QUALITY),
    "Heart.csv": ("AHD", [], 13, 6, {"No": 164, "Yes": 139}),
    "vote.arff": (None, [], 16, 392, {"democrat": 267, "republican": 168}),
    "heart_scale": (None, [], 13, 0, {"-1": 150, "+1": 120}),
    "Raisin_Dataset.xlsx": ("Class", [], 7, 0, {"Besni": 450, "Kecimen": 450}),
}


def raw(name, **options):
    target, ignore, *_ = RAW[name]
    return read(shared_file(f"data/raw/{name}").read_bytes(), name, **{"target": target, "ignore": ignore} | options)


@pytest.mark.parametrize("name", RAW)
def test_a_raw_file_needs_only_target_and_ignore(name):
    info = raw(name).info
    missing = sum(feature.missing for feature in info.features)
    assert (len(info.features), missing, {each.label: each.count for each in info.classes}) == RAW[name][2:]


@pytest.mark.parametrize(
    "pair", [("wdbc.data", "data.csv"), ("winequality-red.csv", "winequality-red-decimal-comma.csv")]
)
def test_two_savings_of_one_table_have_the_same_cells(pair):
    np.testing.assert_array_equal(*(raw(name).values for name in pair))


def test_what_needs_ignore_is_named_without_it():
    assert warned(raw("wdbc.data", ignore=[]), "identifiers", "'1'")
    assert warned(raw("fruit_data_with_colors.txt", ignore=[]), "class away: 'fruit_label', 'fruit_subtype'.")


@pytest.mark.parametrize("name", ["vowel", "vehicle", "german_credit", "house_votes", "adult_5000", "colon"])
def test_a_clean_file_equals_what_pandas_reads(name):
    path = shared_file(f"data/clean/{name}.csv")
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    table = read(path.read_bytes())
    assert labels(table) == frame.pop("class").tolist()
    assert names(table) == list(frame)
    for feature in names(table)[:50]:
        assert column(table, feature) == [None if pd.isna(cell) else cell for cell in frame[feature]]
