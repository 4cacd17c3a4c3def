"""The warnings of formats 1 and 2 as findings. Those releases stored English sentences and nothing else."""

import ast
import re

from featsieve.findings import Code
from featsieve.types import Json
from featsieve.wording import listing

# How each sentence started. These are frozen: they follow what was stored, and not what is written today.
_OPENINGS: dict[Code, str] = {
    "leak": "Columns that each alone give",
    "possible_leak": "Columns that are filled or non-zero",
    "constant_columns": "Constant columns",
    "wild_cells": "Columns with a few cells far",
    "mixed_columns": "Columns of both numbers and words",
    "codes_as_categories": "Columns of digits|Columns of dates",
    "similar_categories": "Columns with categories",
    "possible_identifier": "Columns that may be identifiers",
    "renamed_columns": "Columns with no name|Columns whose name",
    "formatted_numbers": "Formatted numbers",
    "file_layout": "The file is not UTF-8|The workbook has|Rows above the header|The header is|Keys of the JSON",
    "rows_dropped": r"[\d,]+ rows? \w+ dropped|The (\d+ )?rows? below the header",
    "target_reading": "The target's|The label ",
    "rare_classes": "Classes with only one row|These classes have fewer rows",
    "similar_labels": "Labels that are spelled",
    "row_structure": "The identifier |The dates in ",
    "copied_rows": r"[\d,]+ rows are copies",
    "cut_short": "The job was cancelled|The search had not yet reached",
    "failed_subsets": r"[\d,]+ subsets could not be scored",
    "smaller_subset": "A smaller subset scores",
    "chance": "Nothing here beats chance|The chosen features do not beat chance",
    "rival_better": "All the features together do|As many features ranked",
    "unscored_folds": r"\d+ of \d+ validation folds",
    "test_set": r"[\d,]+ of the test set's",
}
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# A list that ends in "and 7 more" does not match. Its finding names no columns, so that no `exclude` can drop it.
_ABOUT_COLUMNS = re.compile(rf"(?:Constant columns|Columns)[^:]*: ((?:{_QUOTED})(?:, (?:{_QUOTED}))*)\.")


def with_findings(stored: Json) -> Json:
    """A table's description or a result, with a finding for each of its warnings."""
    if "findings" in stored or not stored.get("warnings"):
        return stored
    # A table lists its features as objects, and a result lists the chosen ones by name.
    names = [feature["name"] if isinstance(feature, dict) else feature for feature in stored["features"]]
    # A long name was cut short in the sentence.
    by_quotation = {listing([name]): name for name in names}
    findings = [
        {"code": _code_of(sentence), "columns": _columns_of(sentence, by_quotation), "message": sentence}
        for sentence in stored["warnings"]
    ]
    return stored | {"findings": findings}


def _code_of(sentence: str) -> Code:
    for code, opening in _OPENINGS.items():
        if re.match(opening, sentence):
            return code
    return "other"


def _columns_of(sentence: str, by_quotation: dict[str, str]) -> list[str]:
    listed = _ABOUT_COLUMNS.match(sentence)
    if listed is None:
        return []
    return [by_quotation.get(quoted) or ast.literal_eval(quoted) for quoted in re.findall(_QUOTED, listed[1])]
