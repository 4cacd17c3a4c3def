import codecs
import csv

import pytest

from featsieve.data import codec
from featsieve.report.export import write_chosen_columns
from tests.reading.samples import names, read, text

COLUMNS = {
    "id": [f"{row * 7:04}" for row in range(12)],
    "번호": [f"고객 {row}" for row in range(12)],
    "n": [str(row) for row in range(12)],
    "opened": [f"2024-01-{row + 1:02}" for row in range(12)],
    "weight": ["1", "2.5"] * 6,
    "seen": ["2024-03-01 00:00:00", "", "1960-01-01 12:30:05"] * 4,
    "wait": ["26:00:10", "0:00:00.25", ""] * 4,
    "sign": ["+", "-"] * 6,
    "class": [str(row + 0.25) for row in range(12)],
}


@pytest.fixture
def exported(tmp_path):
    def export(table, indices):
        path = tmp_path / "data.csv"
        write_chosen_columns(codec.decode(codec.encode(table)), indices, path)
        content = path.read_bytes()
        assert content.startswith(codecs.BOM_UTF8) != content.removeprefix(codecs.BOM_UTF8).isascii()
        with path.open(encoding="utf-8-sig", newline="") as file:
            return {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}

    return export


def test_identifiers_dates_and_a_numeric_target_are_written_as_they_came(exported):
    table = read(text([list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]), row_weight="weight")
    assert names(table) == ["seen", "wait", "sign"]
    assert list(exported(table, [0, 1, 2]).items()) == list(COLUMNS.items())
    assert list(exported(table, [])) == ["id", "번호", "n", "opened", "weight", "class"]


def test_a_sparse_table(exported):
    assert exported(read("+1 1:0.5 3:2\n-1 2:1\n"), [2]) == {"3": ["2", "0"], "class": ["+1", "-1"]}


def test_an_identifier_is_never_a_formula(exported):
    assert exported(read("id,x,class\n=1+1,1,a\n@b,2,b\n"), [])["id"] == ["'=1+1", "'@b"]


@pytest.mark.parametrize("rows", ["é,p,a\nb,p,b\n", "a,é,a\nb,p,b\n", "a,p,é\nb,p,b\n"])
def test_any_script_gets_the_mark_that_excel_needs(exported, rows):
    assert "é" in [cells[0] for cells in exported(read("id,x,class\n" + rows), [0]).values()]


def test_an_identifier_that_was_named_in_ignore_is_still_written(exported):
    table = read(text([list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]), ignore=["id", "번호", "sign"])
    written = exported(table, [])
    assert (written["id"], written["번호"], "sign" in written) == (COLUMNS["id"], COLUMNS["번호"], False)


def test_survival_times_come_with_their_events(exported):
    table = read("x,class,died\n1,0,1\n2,0,0\n4,7.5,0\n3,2,1\n", event="died")
    assert exported(table, []) == {"class": ["0", "0", "7.5", "2"], "died": ["1", "0", "0", "1"]}
