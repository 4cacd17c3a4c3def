"""What a report is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from featsieve.data.table import Table, TableInfo
from featsieve.report.messages import in_terms
from featsieve.report.model_code import SelectorData, model_code
from featsieve.report.names import data_file
from featsieve.result import Result
from featsieve.spec import Spec


@dataclass(frozen=True)
class Report:
    """A result and its table."""

    spec: Spec
    result: Result
    info: TableInfo | None
    """None once the table has been deleted."""
    table: Table | None = None
    """Without its cells, the rows are not plotted."""
    name: str = "X"
    """The table's."""
    test_name: str | None = None
    """The test set's, if there was one and it still exists."""
    source: str | SelectorData | None = None
    """Where the model's code takes the rows from. By default, the file of the chosen columns under its usual name."""
    cancelled: bool = False
    terms: Mapping[str, str] = field(default_factory=dict)
    """What the reader calls the fields that advice names, such as a command's options or a page's controls."""

    @property
    def in_python(self) -> bool:
        return isinstance(self.source, SelectorData)

    @property
    def in_folds(self) -> bool:
        """Whether the selection was repeated in validation folds."""
        return self.result.validation is not None and not self.spec.test_dataset

    @property
    def compared_by_j(self) -> bool:
        """Whether the search's work was to compare subsets by J. One that ranks or tests features scores few."""
        return self.spec.choose != "search" and self.result.evaluations > 1

    @property
    def keeps_incumbent(self) -> bool:
        """Whether the answer is the features in use, and not the search's subset."""
        return self.result.incumbent is not None and self.result.incumbent.decision == "kept"

    def worded(self, message: str) -> str:
        """The message in the reader's terms."""
        return in_terms(message, self.terms)

    def code(self) -> str | None:
        """The lines of Python that rebuild the model, where there is one."""
        if self.info is None:
            return None
        return model_code(self.spec, self.result, self.info, self.source or data_file(self.name))
