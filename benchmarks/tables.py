"""The tables that the benchmarks run on, as data frames whose last column is `class`."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine, make_classification, make_regression

from tests.running import accepted

PUBLIC = Path(__file__).parents[2] / "shared" / "data" / "clean"


def public(name):
    """None where the public data is not beside the checkout and scikit-learn has no copy."""
    for folder in ("clean", "panel", "regression"):
        for path in (PUBLIC.parent / folder).glob(f"{name}.csv*"):
            return pd.read_csv(path).rename(columns={"target": "class"})
    loader = {"wdbc": load_breast_cancer, "wine": load_wine}.get(name)
    return loader and loader(as_frame=True).frame.rename(columns={"target": "class"})


def generated(rows, features, classes=2, seed=2027):
    """With `classes` 0 the target is a number."""
    informative = min(max(features // 4, 6), 12)
    if not classes:
        X, y = make_regression(rows, features, n_informative=informative, noise=60, random_state=seed)
        X += X[:, ::-1] / 2
        return pd.DataFrame(X.round(5)).add_prefix("x").assign(**{"class": y.round(3)})
    X, y = make_classification(
        rows, features, n_informative=informative, n_redundant=2, n_classes=classes, flip_y=0.02, random_state=seed
    )
    # Noise, so that the redundant columns are not exact sums of the others.
    X += np.random.default_rng(seed).normal(size=X.shape) / 4
    return pd.DataFrame(X.round(5)).add_prefix("x").assign(**{"class": y})


def with_text_and_gaps(frame, seed=2027):
    """Every third column cut into five named levels, and a twentieth of all cells missing."""
    frame = frame.copy()
    random = np.random.default_rng(seed)
    for place, column in enumerate(frame.columns[:-1]):
        if place % 3 == 0:
            frame[column] = pd.qcut(frame[column], 5, labels=["lowest", "low", "middle", "high", "highest"]).astype(str)
        frame[column] = frame[column].mask(random.random(len(frame)) < 0.05)
    return frame


def with_survival_times(frame, seed=2027):
    """A numeric target becomes the log hazard of a time. The column `event` says whether that was seen or censored."""
    random = np.random.default_rng(seed)
    log_hazards = (frame["class"] - frame["class"].mean()) / frame["class"].std()
    deaths = random.exponential(np.exp(-log_hazards))
    losses = random.exponential(2, len(frame))
    times = np.minimum(deaths, losses).round(5)
    return frame.drop(columns="class").assign(**{"event": (deaths < losses).astype(int), "class": times})


def task_of(frame):
    if "event" in frame:
        return "survival"
    return "regression" if is_regression(frame) else "classification"


def split(frame):
    """The features, and the target as scikit-learn or scikit-survival takes it."""
    target = frame["class"]
    if task_of(frame) == "survival":
        return frame.iloc[:, :-2], np.rec.fromarrays([frame["event"] > 0, target], names="event,time")
    return frame.iloc[:, :-1], target.to_numpy() if is_regression(frame) else pd.factorize(target, sort=True)[0]


def is_regression(frame):
    return frame["class"].dtype.kind == "f"


def as_csv(frame):
    return frame.to_csv(index=False).encode()


def upload(client, content, **options):
    files = {"file": ("table.csv", io.BytesIO(content))}
    return accepted(client.post("/v1/datasets", files=files, data={"target": "class", **options}))["id"]


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def significant(number, digits):
    return float(f"{number:.{digits}g}")


def duration(seconds):
    rounded = significant(seconds, 3)
    return f"{rounded * 1000:g} ms" if rounded < 1 else f"{rounded:,g} s"
