"""Runs the examples of README.md and docs/, a page at a time, in a folder that holds wine.csv.

A page's `sh` blocks share one shell, and its `python` blocks one interpreter. A `json` block that is a job or a batch
is posted. Commands that cannot run here, such as `featsieve serve`, belong in `console` blocks.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from featsieve.data.bundled import BUNDLED
from featsieve.wire.models import JobRequest
from tests.running import accepted, environment_with

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DOCUMENTED_URL = "http://127.0.0.1:8000"
LANGUAGES = {"sh", "python", "json", "console", "text", "yaml", "toml", "http", "csv", ""}

# Each runs the files whose names it reads from descriptor $1, and answers each on descriptor $2. Any failure ends it.
_SHELL = 'set -eo pipefail; while read -r block <&"$1"; do source "$block"; echo >&"$2"; done'
_PYTHON = """
import os, sys
names = {"__name__": "__main__"}
for block in map(str.strip, open(int(sys.argv[1]))):
    exec(compile(open(block).read(), block, "exec"), names)
    os.write(int(sys.argv[2]), b"\\n")
"""
COMMANDS = {"sh": ["bash", "-c", _SHELL, "bash"], "python": [sys.executable, "-c", _PYTHON]}


class Interpreter:
    def __init__(self, command, log, stack):
        (their_orders, orders), (answers, their_answers) = os.pipe(), os.pipe()
        theirs = (their_orders, their_answers)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        process = subprocess.Popen(
            [*command, *map(str, theirs)],
            env=environment_with({}) | {"PATH": path, "no_proxy": "127.0.0.1", "PYTHONUNBUFFERED": "1"},
            pass_fds=theirs,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        stack.enter_context(process)
        for descriptor in theirs:
            os.close(descriptor)
        self._orders = stack.enter_context(os.fdopen(orders, "w"))
        self._answers = stack.enter_context(os.fdopen(answers))

    def succeeds(self, script):
        print(script, file=self._orders, flush=True)
        return bool(self._answers.readline())


def blocks_of(page):
    """Each fenced block's line, language and text."""
    fences = (token for token in MarkdownIt().parse(page.read_text()) if token.type == "fence")
    return [(fence.map[0] + 1, fence.info.strip(), fence.content) for fence in fences]


def post_if_a_request(body, client):
    """A job that names no built-in dataset runs on wine. Replies and other JSON are passed over."""

    def runnable(job):
        return job if job.get("dataset") in BUNDLED else job | {"dataset": "wine"}

    if not isinstance(body, dict) or {"id", "state"} & body.keys():
        return
    if "grid" in body:
        path, body = "/v1/batches", body | {"base": runnable(body.get("base", {}))}
    elif "jobs" in body:
        path, body = "/v1/batches", body | {"jobs": [runnable(job) for job in body["jobs"]]}
    elif body.keys() & JobRequest.model_fields.keys() and "score" not in body:
        path, body = "/v1/jobs", runnable(body)
    else:
        return
    ended = client.ended(accepted(client.post(path, json=body)))
    assert ended["state"] == "succeeded" or ended.get("counts", {}).get("succeeded") == len(ended.get("jobs", [0])), (
        ended
    )


@pytest.mark.parametrize("document", PAGES, ids=lambda page: page.name)
def test_every_example_runs(document, service, folder, tmp_path_factory):
    scratch, interpreters = tmp_path_factory.mktemp("examples"), {}
    with ExitStack() as stack:
        log = stack.enter_context((scratch / "log").open("wb"))
        for line, language, text in blocks_of(document):
            where, text = f"{document.name}:{line}", text.replace(DOCUMENTED_URL, service.url)
            assert language in LANGUAGES, f"{where}: a {language} block would go untested; use sh, python or console"
            if language == "json":
                try:
                    post_if_a_request(json.loads(text), service.client)
                except (AssertionError, ValueError) as error:
                    pytest.fail(f"{where}: {error}")
            elif language in COMMANDS:
                if language not in interpreters:
                    interpreters[language] = Interpreter(COMMANDS[language], log, stack)
                (scratch / where).write_text(text)
                logged = os.path.getsize(log.name)
                ran = interpreters[language].succeeds(scratch / where)
                output = Path(log.name).read_bytes()[logged:].decode(errors="replace")
                # curl exits with 0 whatever the service answers.
                refused = '"type":"about:blank"' in output
                assert ran and not refused, f"{where}:\n{text}\n{output[-3000:]}"
