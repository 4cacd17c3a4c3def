import subprocess
import sys

CODE = """
import numpy as np, pandas as pd
from scipy.sparse import csr_array
from numba.core import event
from featsieve.criteria import CRITERIA
from featsieve.data.codec import decode, encode
from featsieve.warmup import warm
from tests.engine.samples import generated, run, table_of

warm()
X, y = generated(60, 6, classes=3)
text = pd.DataFrame(X).add_prefix("f").assign(f0=np.array(["a", "b", "c"])[np.arange(60) % 3])
tables = [decode(encode(table)) for table in (table_of(X, y), table_of(X, y > 0), table_of(text, y))]
tables += [table_of(*generated(60, 6, classes=0)), table_of(csr_array(X * (X > 0)), y, np.arange(60) // 3)]
criteria = [{"name": name} for name, kind in CRITERIA.items() if "n_estimators" not in kind.model_fields]
criteria += [{"name": name, "n_estimators": 2} for name in ("random_forest", "gradient_boosting")]
criteria += [{"name": "sample_distance", "metric": metric} for metric in ("chebyshev", "mahalanobis")]
criteria += [{"name": "naive_bayes", "scale": "none", "scoring": "roc_auc", "cv": {"kind": "leave_one_out"}}]
with event.install_recorder("numba:compiler_lock") as compiler:
    for table in tables:
        run(table, validation=True)
        for search in ("recursive_elimination", "mutual_information", {"name": "boruta", "n_estimators": 3}):
            run(table, criterion="tree", search=search)
        for criterion in (each for each in criteria if table.info.task in CRITERIA[each["name"]].tasks):
            for search in ("auto", "exhaustive", "sbfs", "random", {"name": "simulated_annealing", "evaluations": 20}):
                run(table, criterion=criterion, search=search, size={"max": 3}, include=[1], validation={"folds": 2})
    run(table_of(*generated(6400, 3)), search="sffs")
    run(table_of(*generated(200, 50)), criterion="scatter", search="branch_and_bound", size=5)
print(len(compiler.buffer))
"""


def test_no_job_waits_for_the_compiler_once_warm(request):
    done = subprocess.run([sys.executable, "-c", CODE], capture_output=True, text=True, cwd=request.config.rootpath)
    assert (done.stdout, done.stderr) == ("0\n", "")
