"""Draws README's picture: the curve that leads the report of the plain request on the built-in `wdbc`.

Run it as `python -m benchmarks.picture`.
"""

from pathlib import Path

from featsieve import Spec
from featsieve.data.bundled import load_bundled
from featsieve.execution.in_process import InProcessJob
from featsieve.report.content import Report
from featsieve.report.plots.held_out import curve_plot

PICTURE = Path(__file__).parents[1] / "docs" / "curve.svg"
# A page implies these, but a file of its own must state them.
OPENING = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="560"'


def main():
    table = load_bundled("wdbc")
    job = InProcessJob(Spec(), table)
    curve = curve_plot(Report(job.spec, job.run(), table.info))
    PICTURE.write_text(str(curve.svg).replace("<svg", OPENING, 1), encoding="utf-8")
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
