"""The options of `featsieve submit`. It imports nothing heavy, so that `--help` is quick."""

import gc
from pathlib import Path
from typing import Annotated, Any

import typer

HELP = """Choose features from a table, and print the result.

The search runs in this process, or on a service with --url. Ctrl-C stops it and prints the best so far. Each option \
is also an environment variable, such as FEATSIEVE_URL."""
_RARE_COLLECTIONS = 200_000
"""How many new objects start a collection of garbage."""
_EPILOG = "Exit codes: 0 done, 1 a job failed, 2 bad input, 3 the service cannot be used, 130 interrupted."


def _option(panel: str, metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    more |= {"show_envvar": False, "show_default": False}
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)


def _searching(metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return _option("The search", metavar, text, *names, **more)


def _reading(metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return _option("Reading the file (most need only --target)", metavar, text, *names, **more)


def _showing(metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return _option("Output", metavar, text, *names, **more)


def _remote(metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return _option("On a service", metavar, text, *names, **more)


Text = str | None
Names = list[str] | None
Count = int | None
Number = float | None


def submit(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="Delimited text, a workbook, Parquet, JSON, ARFF, LIBSVM, SPSS, Stata or SAS. It may be a folder of "
            "Parquet files, or an s3:// address; - is standard input.",
        ),
    ],
    target: Annotated[Text, _reading("COLUMN", "What to predict; without a header, the column's number.")] = None,
    task: Annotated[Text, _reading("NAME", "classification or regression. By default the target decides.")] = None,
    event: Annotated[Text, _reading("COLUMN", "For survival times: which were events, and not censored.")] = None,
    ignore: Annotated[Names, _reading("COLUMN", "Leave this column out. Repeatable.")] = None,
    keep: Annotated[Names, _reading("COLUMN", "Use it although it looks like an id or the order. Repeatable.")] = None,
    row_group: Annotated[Text, _reading("COLUMN", "Rows that share its value stay in one fold.")] = None,
    row_order: Annotated[Text, _reading("COLUMN", "The rows' times. Folds then test on later rows only.")] = None,
    row_weight: Annotated[Text, _reading("COLUMN", "The rows' weights.")] = None,
    categorical: Annotated[Names, _reading("COLUMN", "Its numbers are categories. Repeatable.")] = None,
    missing: Annotated[Names, _reading("TEXT", "A cell that means missing, in place of NA and ?. Repeatable.")] = None,
    date_order: Annotated[Text, _reading("ORDER", "dmy, mdy or ymd, for dates such as 01/02/03.")] = None,
    format: Annotated[Text, _reading("NAME", "Such as csv, xlsx, parquet or libsvm.")] = None,
    delimiter: Annotated[Text, _reading("CHAR", "One character, tab or space.")] = None,
    decimal: Annotated[Text, _reading("CHAR", "The decimal mark: a point or a comma.")] = None,
    encoding: Annotated[Text, _reading("NAME", "Such as utf-8 or cp1251.")] = None,
    header: Annotated[bool | None, _reading(None, "Whether a row names the columns.", "--header/--no-header")] = None,
    sheet: Annotated[Text, _reading("NAME", "The workbook's sheet, by name or number.")] = None,
    transpose: Annotated[bool, _reading(None, "The features are in rows.", "--transpose")] = False,
    sample: Annotated[Count, _reading("N", "Keep about this many rows of a large table.")] = None,
    sample_seed: Annotated[Count, _reading("N", "Seeds the sample.")] = None,
    size: Annotated[Count, _searching("N", "How many features to choose. By default, any number.", min=1)] = None,
    min_size: Annotated[Count, _searching("N", "The fewest features to choose.", min=1)] = None,
    max_size: Annotated[Count, _searching("N", "The most features to choose.", min=1)] = None,
    tolerance: Annotated[Number, _searching("SCORE", "How much score to give up for fewer features.")] = None,
    fdr: Annotated[Number, _searching("RATE", "Find the real features, at this false discovery rate.")] = None,
    criterion: Annotated[Text, _searching("NAME", "What J is, such as knn or lightgbm; or JSON.")] = None,
    scoring: Annotated[Text, _searching("NAME", "A model's measure, such as roc_auc or r2.")] = None,
    target_scale: Annotated[Text, _searching("NAME", "For numbers, such as linear, trimmed or log.")] = None,
    search: Annotated[Text, _searching("NAME", "robust (default), auto, sfs, genetic, ... or JSON.")] = None,
    include: Annotated[Names, _searching("FEATURE", "Always choose it, as a covariate. Repeatable.")] = None,
    exclude: Annotated[Names, _searching("FEATURE", "Never choose it. Repeatable.")] = None,
    incumbent: Annotated[Names, _searching("FEATURE", "It is in use, and stays unless beaten. Repeatable.")] = None,
    choose: Annotated[Text, _searching("RULE", "best, one_standard_error, bic, aic or search.")] = None,
    top: Annotated[Count, _searching("N", "List the best N subsets.")] = None,
    seed: Annotated[Count, _searching("N", "Seeds the search.")] = None,
    seconds: Annotated[Number, _searching("S", "A budget for the search, and for each fold's.")] = None,
    evaluations: Annotated[Count, _searching("N", "A budget in subsets, which repeats exactly.")] = None,
    validate: Annotated[
        bool | None,
        _searching(None, "Estimate future performance. On for robust and auto.", "--validate/--no-validate"),
    ] = None,
    test: Annotated[Text, _searching("FILE", "Estimate it on this table, in place of folds.")] = None,
    set_: Annotated[
        Names,
        _searching("KEY=VALUE", "Any field, as in criterion.neighbors=3. Repeatable.", "--set", envvar="FEATSIEVE_SET"),
    ] = None,
    spec: Annotated[Text, _searching("SPEC", "A job as a JSON file or text. Options override it.")] = None,
    batch: Annotated[Text, _searching("SPECS", "Compare many jobs: a JSON list or grid, as a file or text.")] = None,
    cores: Annotated[Count, _searching("N", "How many cores to use here. By default, all.", min=1)] = None,
    json: Annotated[bool, _showing(None, "Print the job as JSON.", "--json")] = False,
    report: Annotated[Path | None, _showing("FILE", "Write an HTML report with plots.")] = None,
    data: Annotated[Path | None, _showing("FILE", "Write the ids, chosen columns and target as CSV.")] = None,
    quiet: Annotated[bool, _showing(None, "Show no progress.", "--quiet", "-q")] = False,
    url: Annotated[Text, _remote("URL", "Upload the table to this service, and search there.", "--url")] = None,
    api_key: Annotated[Text, _remote("KEY", "Safer in FEATSIEVE_API_KEY, where ps cannot see it.")] = None,
    ttl: Annotated[Count, _remote("SECONDS", "Delete the upload and the job after this long.")] = None,
) -> None:
    options = dict(locals())
    # Collecting garbage among the objects that imports make, and again at exit, would take a third of a short run.
    gc.set_threshold(_RARE_COLLECTIONS)
    from featsieve_service.cli.flow import run

    code = run(options)
    gc.freeze()
    raise typer.Exit(code)


def add_submit(app: typer.Typer) -> None:
    app.command(help=HELP, epilog=_EPILOG, context_settings={"auto_envvar_prefix": "FEATSIEVE"})(submit)
