"""What a caller should know of the way that a criterion's folds treat the rows."""

import numpy as np

from featsieve.data.rows.folds import CrossValidation
from featsieve.data.rows.samples import Samples
from featsieve.data.rows.structure import FEWEST_UNITS
from featsieve.data.table import TableInfo
from featsieve.findings import Finding


def fold_findings(cv: CrossValidation, info: TableInfo, samples: Samples) -> list[Finding]:
    findings = []
    if cv.max_rows and cv.fold_rows(info.rows, info.row_groups)[0] >= cv.max_rows:
        message = f"Each model was trained on a sample of {cv.max_rows:,} rows, so one of all of them may do better."
        findings.append(Finding(code="sampled", message=message))
    if cv.kind == "time" and info.row_group and (info.row_groups or 0) < FEWEST_UNITS:
        message = (
            f"The {info.row_groups} groups of {info.row_group!r} are too few to hold out beside time, so the folds go "
            "by time alone. To hold out groups instead, set `cv.kind` to group."
        )
        findings.append(Finding(code="row_structure", columns=[info.row_group], message=message))

    structure = samples.structure
    named = "The folds that were named part them, which flatters J; set `cv.keep_copies_together`."
    if structure.copies is not None:
        count = len(samples) - len(np.unique(structure.copies))
        effect = "No fold parts them." if cv.keep_copies_together else named
        findings.append(Finding(code="copied_rows", message=f"{count:,} rows are copies of others. {effect}"))
    if structure.synthetic is not None:
        effect = "The folds leave them out, and the real rows of their class take over their weight."
        message = (
            f"{structure.synthetic.sum():,} rows lie between two others of their class, as those that SMOTE makes do. "
            f"{effect if cv.keep_copies_together else named} It is better to upload the rows before oversampling."
        )
        findings.append(Finding(code="synthetic_rows", message=message))
    return findings
