"""Tables with their features in rows."""

import pytest

from tests.reading.samples import (
    TABLE,
    assert_is_the_sample,
    read,
    refusal,
    text,
    workbook,
)

SIDEWAYS = [["sample", *(f"s{row}" for row in range(24))], *map(list, zip(*TABLE, strict=True))]


@pytest.mark.parametrize(
    "content",
    [
        text(SIDEWAYS),
        text(SIDEWAYS[1:]),
        "Title\n\n" + text(SIDEWAYS, delimiter=";", number=lambda number: str(number).replace(".", ",")),
        text([SIDEWAYS[0][1:], *SIDEWAYS[1:]], delimiter=" ", missing="NA"),
        workbook({"data": [["Title"], *SIDEWAYS]}),
    ],
    ids=range(5),
)
def test_features_in_rows(content, monkeypatch):
    monkeypatch.setattr("featsieve.data.reading.cells._BATCH_CELLS", 50)
    assert_is_the_sample(read(content, transpose=True))


@pytest.mark.parametrize("before", [0, 3, 200])
def test_the_refusal_of_features_in_rows_suggests_transpose(before):
    genes = [[f"g{gene}", *(gene * row % 11 / 4 for row in range(24))] for gene in range(before + 5)]
    assert "`transpose`" in refusal(text([SIDEWAYS[0], *genes[:before], SIDEWAYS[-1], *genes[before:]]))
