"""The data sets that come with scikit-learn, read from its files without the second that importing it takes."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from featsieve.data.building import Levels, assemble_table
from featsieve.data.table import Table

_IRIS = "sepal_length sepal_width petal_length petal_width"
_WINE = (
    "alcohol malic_acid ash alcalinity_of_ash magnesium total_phenols flavanoids nonflavanoid_phenols "
    "proanthocyanins color_intensity hue od280/od315_of_diluted_wines proline"
)
_NUCLEUS = "radius texture perimeter area smoothness compactness concavity concave_points symmetry fractal_dimension"
_WDBC = [form.format(measure) for form in ("mean_{}", "{}_error", "worst_{}") for measure in _NUCLEUS.split()]

# The file, the features' names, and the labels that the file's class numbers stand for.
_DATA_SETS = {
    "iris": ("iris.csv", _IRIS.split(), ["setosa", "versicolor", "virginica"]),
    "wine": ("wine_data.csv", _WINE.split(), ["cultivar_1", "cultivar_2", "cultivar_3"]),
    "wdbc": ("breast_cancer.csv", _WDBC, ["malignant", "benign"]),
}
BUNDLED = tuple(_DATA_SETS)


def load_bundled(name: str) -> Table:
    """One of `BUNDLED`. Its target is named `class`."""
    filename, features, labels = _DATA_SETS[name]
    package = find_spec("sklearn")
    assert package and package.origin, "scikit-learn is a dependency"
    columns = np.loadtxt(Path(package.origin).parent / "datasets" / "data" / filename, delimiter=",", skiprows=1).T
    classes = Levels.sorted(labels, columns[-1].astype(np.int64))
    return assemble_table(features, np.ascontiguousarray(columns[:-1]), {}, "class", classes)
