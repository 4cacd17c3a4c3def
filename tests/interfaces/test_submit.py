import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer

from featsieve.wire.models import Job
from tests.interfaces.samples import AWKWARD_NAMES, AWKWARD_TARGET, ENDLESS, FAILING, KEYS
from tests.running import environment_with

COMMAND = [sys.executable, "-m", "featsieve_service", "submit"]
WINE = ["wine.csv", "--target", "class"]

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture(params=["here", "on a service"])
def place(request):
    return [] if request.param == "here" else ["--url", request.getfixturevalue("service").url]


@pytest.fixture
def wdbc(folder):
    load_breast_cancer(as_frame=True).frame.to_csv(folder / "wdbc.csv", index=False)
    return ["wdbc.csv", "--target", "target"]


def submit(*arguments, code=0, stdin=None, **settings):
    words, environment = [*COMMAND, *map(str, arguments)], environment_with(settings)
    done = subprocess.run(words, input=stdin, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def chosen_in(done):
    return re.search(r"Chose \d+ of \d+ features: (.*)", done.stdout)[1].split(", ")


@contextmanager
def on_a_terminal(*arguments, **settings):
    """The process, with a terminal for standard error, and a function that waits until that shows some text."""
    ours, theirs = pty.openpty()
    environment = environment_with(settings) | {"TERM": "xterm", "COLUMNS": "120", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen([*COMMAND, *arguments], env=environment, stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)

        def until(text):
            shown = b""
            with suppress(OSError):
                while text.encode() not in shown and (more := os.read(ours, 4096)):
                    shown += more
            return text.encode() in shown

        try:
            yield process, until
        finally:
            process.kill()
            os.close(ours)


def test_one_command_gives_an_answer_a_report_and_the_columns(place):
    done = submit(*WINE, "--report", "report.html", "--data", "chosen.csv", "--set", "validation.folds=2", *place)
    assert "178 rows, 13 features, 3 classes" in done.stderr
    assert "Search score J(S): 0.9" in done.stdout
    assert "Estimate of future accuracy: 0.9" in done.stdout
    header = Path("chosen.csv").read_text().splitlines()[0].split(",")
    assert f"Chose {len(header) - 1} of 13 features" in done.stdout
    assert set(chosen_in(done)) == set(header[:-1])
    assert done.stdout.index("Estimate of") < done.stdout.index("<- chosen") < done.stdout.index("Chose ")
    assert "subset in" not in done.stdout
    report = Path("report.html").read_text()
    assert "<svg" in report
    assert "<a " not in report


def test_the_options_make_the_same_job_here_as_on_a_service(service):
    Path("spec.json").write_text('{"search": {"name": "genetic", "population": 12}, "seed": 1, "size": {"min": 2}}')
    options = "--spec spec.json --search genetic --seed 7 --max-size 4 --criterion knn --set criterion.neighbors=3 "
    options += "--scoring f1_macro --set criterion.cv.folds=3 --evaluations 300 --include hue --exclude ash --top 2 "
    options += "--validate --set validation.folds=2 --ignore proline --delimiter , --json"
    here, there = (
        Job.model_validate_json(submit(*WINE, *options.split(), **settings).stdout)
        for settings in ({}, {"url": service.url})
    )
    spec = here.spec
    assert (spec.search.population, spec.seed, spec.size.min, spec.size.max, spec.validation.folds) == (12, 7, 2, 4, 2)
    assert (spec.criterion.neighbors, spec.criterion.scoring, spec.criterion.cv.folds) == (3, "f1_macro", 3)
    assert (spec.include, spec.exclude, spec.top, spec.budget.evaluations) == (["hue"], ["ash"], 2, 300)
    assert spec.model_dump(exclude={"dataset"}) == there.spec.model_dump(exclude={"dataset"})
    assert (here.dataset_sha256, here.result.top) == (there.dataset_sha256, there.result.top)
    assert here.result.validation == there.result.validation


def test_the_answer_does_not_depend_on_the_cores():
    options = [*WINE, "--search", "sffs", "--size", 4, "--validate", "--json", "--cores"]
    one, three = (Job.model_validate_json(submit(*options, cores).stdout).result for cores in (1, 3))
    assert one.model_dump(exclude={"seconds", "history"}) == three.model_dump(exclude={"seconds", "history"})


def test_scores_a_test_set_beside_a_table_from_standard_input(place):
    header, *rows = Path("wine.csv").read_text().splitlines()
    Path("test.csv").write_text("\n".join([header, *rows[::2]]))
    training = "\n".join([header, *rows[1::2]])
    done = submit(
        "-", "--test", "test.csv", "--json", "-q", *place, stdin=training, target="class", size=2, criterion="lda"
    )
    result = json.loads(done.stdout)["result"]
    assert (len(result["features"]), sum(map(sum, result["validation"]["confusion"])), done.stderr) == (2, 89, "")


def test_samples_a_partitioned_folder_which_a_service_may_not_read(service):
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(4000, 3)), ["signal", "a", "b"])
    table = table.with_columns(y=pl.col("signal") * 2 + random.normal(size=4000), part=np.arange(4000) % 2)
    table.write_parquet("parts", partition_by="part")
    options = ["parts", "--target", "y", "--sample", 500, "--criterion", "least_squares", "--size", 1]
    done = submit(*options)
    assert chosen_in(done) == ["signal"]
    assert 400 < int(re.search(r"parts: (\d+) rows", done.stderr)[1]) < 600
    assert "FEATSIEVE_SOURCES" in submit(*options, url=service.url, code=2).stderr


def test_compares_a_batch(place):
    batch = {"base": {"size": 2}, "grid": {"search": ["individual", "exhaustive", "none"], "seed": [0, 1]}}
    Path("batch.json").write_text(json.dumps(batch | {"skip_invalid": True}))
    done = submit(*WINE, "--batch", "batch.json", "--criterion", "scatter", "--size", 3, "--report", "r.html", *place)
    rows = [line.split() for line in done.stdout.splitlines() if line.startswith(("individual", "exhaustive"))]
    assert [(row[0], row[4] == "best", row[5]) for row in rows] == [
        ("exhaustive", True, "3"),
        ("individual", False, "3"),
    ]
    assert "Skipped job 4: search" in done.stdout
    assert "4 jobs compared" in Path("r.html").read_text()


def test_a_failed_job_exits_with_1(place):
    done = submit(*WINE, "--spec", json.dumps(FAILING), *place, code=1)
    assert "The job failed: No subset" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["none.csv"], "none.csv: No such file"),
        (["wine.csv"], "Set --target to the column"),
        ([*WINE, "--size", "14"], "size from 1 to 13"),
        ([*WINE, "--size", "3", "--max-size", "4"], "--size or --max-size"),
        (
            [*WINE, "--set", "criterion.neighbours=3"],
            "there is no such field; did you mean 'neighbors'?",
        ),
        ([*WINE, "--set", "budget=60"], 'budget: it must be a JSON object, such as {"seconds": 60}.'),
        ([*WINE, "--spec", '{"row_group": "a"}'], "--row-group is given when the table is read"),
        ([*WINE, "--spec", "{size: 3}"], "--spec is not valid JSON"),
        ([*WINE, "--batch", '[{"size": 2}, {"size": 99}]'], "jobs.1.size"),
        ([*WINE, "--batch", '{"grid": {"dataset": ["iris", "wine"]}}'], "runs on FILE"),
        ([*WINE, "--data", "./wine.csv"], "would overwrite"),
        ([*WINE, "--report", "none/report.html"], "folder does not exist"),
        ([*WINE, "--url", "127.0.0.1"], "must look like http://"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(arguments, cause):
    done = submit(*arguments, code=2)
    assert cause in done.stderr
    assert not done.stdout


def test_heeds_the_limits_on_a_table():
    assert "limit on rows is 100" in submit(*WINE, code=2, max_rows=100).stderr


def test_a_service_that_is_not_there_exits_with_3():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = submit(*WINE, "--url", f"http://127.0.0.1:{deaf.getsockname()[1]}", code=3)
    assert "does not answer" in done.stderr


def test_uses_the_key_and_leaves_nothing_of_a_refused_job(keyed_service):
    url, key = keyed_service.url, KEYS["other"]
    assert "FEATSIEVE_API_KEY" in submit(*WINE, url=url, code=3).stderr
    done = submit(*WINE, "--size", 99, url=url, api_key=key, code=2)
    assert "size from 1 to 13" in done.stderr
    listed = keyed_service.client.get("/v1/datasets", headers={"Authorization": f"Bearer {key}"}).json()
    assert [dataset["id"] for dataset in listed["items"]] == ["iris", "wine", "wdbc", "diabetes"]


def test_ctrl_c_gives_the_best_so_far(place, wdbc):
    with on_a_terminal(*wdbc, "--spec", json.dumps(ENDLESS), *place) as (process, until):
        assert until("best J 0.9")
        process.send_signal(signal.SIGINT)
        until("the end")
        printed = process.stdout.read().decode()
        assert process.wait() == 130
    assert "Chose 15 of 30 features" in printed
    assert "The job was cancelled" in printed


def test_sigterm_cancels_the_rest_of_a_batch(place, wdbc):
    batch = json.dumps([{"search": "sfs", "size": 1}, ENDLESS, ENDLESS | {"seed": 1}])
    with on_a_terminal(*wdbc, "--batch", batch, "--json", *place) as (process, until):
        assert until("1 of 3 jobs ended")
        process.terminate()
        until("the end")
        printed = json.load(process.stdout)
        assert process.wait() == 143
    assert [job["state"] for job in printed["jobs"]] == ["succeeded", "cancelled", "cancelled"]


def test_says_when_it_compiles_and_can_be_stopped_then(tmp_path):
    with on_a_terminal(*WINE, cache_dir=tmp_path / "kernels") as (process, until):
        assert until("Compiling kernels")
        process.send_signal(signal.SIGINT)
        until("the end")
        assert process.wait() == 130


def test_names_stay_text_in_a_terminal(awkward_csv):
    done = submit(awkward_csv, "--target", AWKWARD_TARGET, "--size", len(AWKWARD_NAMES), "--criterion", "lda")
    assert not {"\x1b", "\x07"} & set(done.stdout + done.stderr)
    assert {"[red]x[/blue] {{7*7}}", r"bell\x07\x1b[2J", "重さ </svg>&amp;"} < set(chosen_in(done))
    assert awkward_csv.name in done.stderr


def test_prints_the_errors_of_a_regression_and_code_that_runs_on_its_data():
    done = submit("wine.csv", "--target", "alcohol", "--criterion", "linear", "--size", 2, "--data", "it's.csv")
    assert re.search(r"Estimate of future R²: 0.\d+ \(95% interval", done.stdout)
    assert "Mean absolute error: 0." in done.stdout
    made = {}
    exec(re.search(r"import pandas.*model.fit\(chosen, y\)", done.stdout, re.DOTALL)[0], made)
    assert set(made["model"].feature_names_in_) == set(chosen_in(done))


def test_the_real_features_of_survival_times_come_with_q_values_and_hazard_ratios():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(200, 4)), ["marker", "a", "b", "c"])
    time = random.exponential(np.exp(-table["marker"].to_numpy()))
    table.with_columns(years=time.clip(max=2), died=time < 2).write_csv("s.csv")
    done = submit("s.csv", "--target", "years", "--event", "died", "--fdr", 0.2)
    assert chosen_in(done)[0] == "marker"
    assert re.search(r"marker +(< )?0.\d+ +\d+ of \d+ +confirmed", done.stdout)
    assert re.search(r"marker +a rise of [\d.]+ +[23]\.\d+", done.stdout)
    assert "run it again with --validate." in " ".join(done.stdout.split())


def test_says_that_boruta_chose_nothing():
    np.savetxt("noise.csv", np.c_[np.random.default_rng(0).normal(size=(80, 6)), np.arange(80) % 2], "%g", ",")
    done = submit("noise.csv", "--target", 7, "--search", "boruta", "--report", "r.html")
    assert "Chose none of 6 features." in done.stdout
    assert "0 confirmed" in done.stdout
