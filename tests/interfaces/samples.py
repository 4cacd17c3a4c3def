"""What the tests of the interfaces feed them."""

from sklearn.datasets import load_wine

KEYS = {"acme": "acme-k3y+&=%", "other": "other-k3y"}
AWKWARD_NAMES = [
    "<script>document.title='ran'</script>",
    r"cost $\frac{a$ or $b$",
    "=1+1",
    "[red]x[/blue] {{7*7}}",
    "bell\x07\x1b[2J",
    "重さ </svg>&amp;",
]
AWKWARD_LABELS = ["_hidden", "@SUM(A1)", "<b>$x^$</b>"]
AWKWARD_TARGET = "+<u>kind</u>"

ENDLESS = {"criterion": "knn", "search": "exhaustive", "size": 15, "budget": {"seconds": 3000}}
"""On wdbc."""
FAILING = {"criterion": {"name": "qda", "shrinkage": 0, "cv": {"max_rows": 50}}, "search": "individual", "size": 13}
"""On wine. So few rows leave each class's covariance singular."""


def write_wine(folder):
    load_wine(as_frame=True).frame.rename(columns={"target": "class"}).to_csv(folder / "wine.csv", index=False)
