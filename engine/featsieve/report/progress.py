"""What the command and the selector show on standard error while they work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.table import Column
from rich.text import Text

from featsieve.report.names import printable
from featsieve.report.wording import counted, number
from featsieve.result import Progress

_LOG_SECONDS = 10
_MOST_NAMED = 12
# A full bar would stop its clock and its spinner.
_NEARLY_DONE = 0.99


class Status:
    """A bar on a terminal, and elsewhere a line now and then."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._console = Console(stderr=True)
        self._logged = time.monotonic()
        self._bar = bars.Progress(
            bars.SpinnerColumn(),
            bars.BarColumn(16),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn(
                "{task.description}", markup=False, table_column=Column(no_wrap=True, overflow="ellipsis", ratio=1)
            ),
            console=self._console,
            transient=True,
            expand=True,
            redirect_stdout=False,
            disable=quiet or not self._console.is_interactive,
        )
        self._task = self._bar.add_task("", total=None)

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._bar:
            yield

    def show(self, text: str, fraction: float | None = None) -> None:
        self._bar.update(self._task, description=printable(text))
        if fraction is not None:
            self._bar.update(self._task, total=1, completed=min(fraction, _NEARLY_DONE))
        if self._bar.disable and time.monotonic() > self._logged + _LOG_SECONDS:
            self._logged = time.monotonic()
            self.note(text if fraction is None else f"{fraction:.0%}: {text}")

    def show_job(self, progress: Progress) -> None:
        text = "Searching"
        if best := progress.best:
            names = ", ".join(best.features[:_MOST_NAMED])
            text = f"best J {number(best.score)} with {counted(len(best.features), 'feature')}: {names}"
        self.show(text, progress.fraction)

    def show_batch(self, ended: float, total: int) -> None:
        self.show(f"{int(ended):,} of {counted(total, 'job')} ended", ended / total)

    def note(self, text: str) -> None:
        if not self._quiet:
            self.warn(text, "dim")

    def warn(self, text: str, style: str = "yellow") -> None:
        """Shown even under --quiet."""
        self._console.print(Text(printable(text), style), soft_wrap=True)
