"""The requests that Swagger UI offers. Each runs as it stands, on a built-in dataset."""

from featsieve.searches import SEARCHES
from featsieve.types import Json

JOBS: Json = {
    "plain": {"summary": "Just a table: the features that hold up on new rows", "value": {"dataset": "wine"}},
    "regression": {"summary": "The same for a target that is a number", "value": {"dataset": "diabetes"}},
    "tolerance": {
        "summary": "Fewer features, for at most 0.02 of held-out score",
        "value": {"dataset": "wine", "tolerance": 0.02},
    },
    "incumbent": {
        "summary": "Keep the features in use, unless others are better",
        "value": {"dataset": "diabetes", "incumbent": ["bmi", "bp", "s5"]},
    },
    "stability_selection": {
        "summary": "The features that are real, with few false discoveries",
        "value": {"dataset": "diabetes", "search": {"name": "stability_selection", "fdr": 0.1}},
    },
    "sfs": {
        "summary": "Forward selection of 5 features for k-nearest neighbours",
        "value": {"dataset": "wdbc", "criterion": "knn", "search": "sfs", "size": 5, "validation": True},
    },
    "exhaustive": {
        "summary": "Exhaustive search: the proved best 5 of 30 by class scatter",
        "value": {
            "dataset": "wdbc",
            "criterion": "scatter",
            "search": "exhaustive",
            "size": 5,
            "top": 3,
            "validation": True,
        },
    },
    "genetic": {
        "summary": "Genetic algorithm",
        "value": {
            "dataset": "wdbc",
            "criterion": {"name": "knn", "neighbors": 5},
            "search": "genetic",
            "size": 8,
            "validation": True,
        },
    },
    "simulated_annealing": {
        "summary": "Simulated annealing, up to 8 features",
        "value": {
            "dataset": "wdbc",
            "criterion": "knn",
            "search": "simulated_annealing",
            "size": {"max": 8},
            "seed": 1,
            "validation": True,
        },
    },
    "auto": {
        "summary": "The best 4 features for a model of your choice",
        "value": {"dataset": "wine", "criterion": {"name": "logistic", "scoring": "f1_macro"}, "size": 4},
    },
}

BATCHES: Json = {
    "searches": {
        "summary": "Every search against the proved optimum",
        "value": {
            "base": {"dataset": "wdbc", "criterion": "scatter", "size": 6},
            "grid": {"search": [name for name in SEARCHES if name not in ("auto", "given")]},
        },
    },
    "list": {
        "summary": "A list of jobs",
        "value": {
            "jobs": [
                {"dataset": "iris", "criterion": "lda", "search": "exhaustive", "size": 2},
                {"dataset": "wine", "criterion": "knn", "search": "sffs", "size": 4},
            ]
        },
    },
}

_APPLES = [[150 + 7 * (row % 4), 7.1 + row % 3, "red"] for row in range(5)]
_LEMONS = [[110 + 9 * (row % 4), 6.4 + row % 2, "yellow"] for row in range(5)]

TABLES: Json = {
    "rows": {
        "summary": "Rows and their labels",
        "value": {
            "name": "fruit",
            "features": ["grams", "width", "colour"],
            "X": _APPLES + _LEMONS,
            "y": ["apple"] * len(_APPLES) + ["lemon"] * len(_LEMONS),
        },
    },
}
