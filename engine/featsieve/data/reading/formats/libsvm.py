"""LIBSVM's sparse text, read by scikit-learn. A feature is named by its index, and an entry left out is zero.

A `qid` on every line groups the rows.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from featsieve.data.reading.cells import Cells
from featsieve.data.reading.formats.sparse import SparseCells
from featsieve.data.reading.roles import Declared
from featsieve.data.reading.upload import Upload
from featsieve.errors import TableError

# scikit-learn holds the GIL while it parses, so it is given this much at a time.
_BATCH_BYTES = 2**18
_QUERY = re.compile(rb"\S+\s+qid:(\S+)")

Lines = list[tuple[int, bytes]]


def read(upload: Upload) -> Cells:
    upload.limits.check(rows=upload.content.count(b"\n"))
    matrices = []
    lines: list[int] = []
    labels: list[str] = []
    queries: list[str] = []
    # The features' indices run from `first`, which is 0 or 1, up to `end`.
    first = end = 1
    nonzeros = 0
    for batch in _batches(upload):
        matrix = _parse(batch)
        if matrix.nnz:
            first = min(first, int(matrix.indices.min()))
            end = max(end, matrix.shape[1])
        matrix.eliminate_zeros()
        matrices.append(matrix)
        nonzeros += matrix.nnz
        lines += [number for number, _ in batch]
        labels += [line.split(maxsplit=1)[0].decode() for _, line in batch]
        queries += [query[1].decode() for _, line in batch if (query := _QUERY.match(line))]
        upload.limits.check(rows=len(lines), columns=end - first + 1, cells=nonzeros)
    if not matrices:
        raise TableError("The table has no rows.")

    names = [*map(str, range(first, end)), "class"]
    declared = Declared(target=len(names) - 1)
    text = {len(names) - 1: np.array(labels, object)}
    if _queries_group_rows(upload, queries, len(lines)):
        declared = replace(declared, row_group=len(names), ignored={len(names)})
        text[len(names)] = np.array(queries, object)
        names.append("qid")
    for matrix in matrices:
        matrix.resize(matrix.shape[0], first + len(names))
    matrix = sparse.vstack(matrices, "csr")
    del matrices
    matrix = matrix.tocsc()[:, first:]
    return SparseCells(upload, names, matrix, np.array(lines), declared, text, {})


def _queries_group_rows(upload: Upload, queries: list[str], rows: int) -> bool:
    if 0 < len(queries) < rows:
        message = f"Only {len(queries):,} of the {rows:,} rows have a qid, so it was not taken as `row_group`."
        upload.add_finding("row_structure", message, ["qid"])
    return len(queries) == rows and len(set(queries)) > 1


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
            batch = []
            size = 0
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
