import dataclasses
import tracemalloc

import numpy as np
import pytest

from featsieve.data import codec
from featsieve.data.bundled import load_bundled
from featsieve.data.sparse import SparseValues
from featsieve.migrations import FormatError, current_format

IRIS = load_bundled("iris")
ROWS = np.arange(150)
IDENTIFIERS = {
    "values": np.array(["é", "北京", ""]),
    "bytes": np.frombuffer(b"seven b", np.uint8),
    "moments": ROWS.astype("datetime64[ms]"),
    "big-endian": ROWS.astype(">i2")[::-3],
    "pairs": np.array([(1, b"a")], [("number", "<i4"), ("letter", "S1")]),
    "": np.empty((0, 3), bool),
}
TABLES = {
    "plain": IRIS,
    "every array": dataclasses.replace(
        IRIS, labels=ROWS / 7, groups=ROWS // 3, order=-ROWS / 2, weights=ROWS + 0.5, identifiers=IDENTIFIERS
    ),
    "sparse": dataclasses.replace(
        IRIS, values=SparseValues(np.array([0, 2, 2, 2, 3]), np.array([0, 149, 7]), np.array([1, np.nan, -2]), 150)
    ),
    "all zeros": dataclasses.replace(IRIS, values=SparseValues(np.zeros(5, int), ROWS[:0], np.empty(0), 150)),
}


def described(value):
    if dataclasses.is_dataclass(value):
        return described(vars(value))
    if isinstance(value, dict):
        return {name: described(item) for name, item in value.items()}
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize("part_bytes", [codec.PART_BYTES, 37])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_comes_back_bit_for_bit(name, part_bytes, monkeypatch):
    monkeypatch.setattr(codec, "PART_BYTES", part_bytes)
    table = codec.decode(codec.encode(TABLES[name]))
    assert described(table) == described(TABLES[name])
    assert table.labels.flags.aligned and table.labels.flags.writeable


def test_an_array_of_objects_is_refused():
    with pytest.raises(TypeError, match="'id'"):
        codec.encode(dataclasses.replace(IRIS, identifiers={"id": ROWS.astype(object)}))


def test_a_later_format_is_not_misread_but_an_unknown_field_is_passed_over():
    [part] = codec.encode(IRIS)
    with pytest.raises(FormatError, match="later version"):
        codec.decode([part.replace(b"table %d" % current_format("table"), b"table 9", 1)])
    assert codec.decode([part.replace(b'"warnings"', b'"tomorrow"', 1)]).info == IRIS.info


def test_the_cells_are_held_once(monkeypatch):
    monkeypatch.setattr(codec, "PART_BYTES", 2**16)
    table = dataclasses.replace(IRIS, values=np.ones((4, 2**17)))
    tracemalloc.start()
    try:
        codec.decode(bytes(part) for part in codec.encode(table))
        assert tracemalloc.get_traced_memory()[1] < 1.2 * table.values.nbytes
    finally:
        tracemalloc.stop()
