"""LIBSVM's sparse text, read by scikit-learn. A feature is named by its index, and an entry left out is zero."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError

# scikit-learn holds the GIL while it parses, so it is given this much at a time.
_BATCH_BYTES = 2**18

Lines = list[tuple[int, bytes]]


def read(upload: Upload) -> Cells:
    upload.limits.check(rows=upload.content.count(b"\n"))
    parsed = []
    rows, first, end = 0, 1, 0
    for batch in _batches(upload):
        matrix = _parse(batch)
        if matrix.nnz:
            first, end = min(first, matrix.indices.min()), max(end, matrix.shape[1])
        rows += len(batch)
        upload.limits.check_shape(rows, int(end - first + 1))
        labels = np.array([[line.split(maxsplit=1)[0].decode()] for _, line in batch], object)
        parsed.append((np.array([number for number, _ in batch]), labels, matrix))

    names = [str(index) for index in range(first, end)]
    cells = Cells(upload, [*names, "class"], rows, own_target=len(names))
    features = np.arange(len(names))
    textual = cells.textual[:-1]
    for numbers, labels, matrix in parsed:
        span = cells.extend(numbers)
        matrix.resize(len(numbers), max(end, 1))
        dense = matrix.toarray()[:, first:end]
        cells.put_numbers(features, span, dense.T)
        cells.put_objects(np.r_[features[textual], len(names)], span, np.hstack([dense[:, textual], labels]))
    return cells


def _batches(upload: Upload) -> Iterator[Lines]:
    """The lines that hold a row, without their comments."""
    batch: Lines = []
    size = 0
    for number, line in enumerate(io.BytesIO(upload.content), 1):
        if line := line.partition(b"#")[0].strip():
            upload.limits.check(columns=line.count(b":"))
            batch.append((number, line))
            size += len(line)
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _parse(batch: Lines) -> Any:
    try:
        return load_svmlight_file(io.BytesIO(b"\n".join(line for _, line in batch)), zero_based=True)[0]
    except (ValueError, OverflowError) as error:
        if len(batch) > 1:
            half = len(batch) // 2
            _parse(batch[:half])
            _parse(batch[half:])
        cause = str(error).rstrip(".")[:200]
        raise TableError(f"Line {batch[0][0]} cannot be read as LIBSVM: {cause}. Mend it, or set `format`.") from error
