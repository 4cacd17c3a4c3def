"""The data sets that come with scikit-learn, read from its files without the second that importing it takes."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from featsieve.data.building import assemble_table
from featsieve.data.levels import Levels
from featsieve.data.table import Table
from featsieve.data.target_column import TargetColumn

_IRIS = "sepal_length sepal_width petal_length petal_width"
_WINE = (
    "alcohol malic_acid ash alcalinity_of_ash magnesium total_phenols flavanoids nonflavanoid_phenols "
    "proanthocyanins color_intensity hue od280/od315_of_diluted_wines proline"
)
_DIABETES = "age sex bmi bp s1 s2 s3 s4 s5 s6"
_NUCLEUS = "radius texture perimeter area smoothness compactness concavity concave_points symmetry fractal_dimension"
_WDBC = [form.format(measure) for form in ("mean_{}", "{}_error", "worst_{}") for measure in _NUCLEUS.split()]

# The file, the features' names, and the labels that the file's class numbers stand for.
_CLASSIFIED = {
    "iris": ("iris.csv", _IRIS.split(), ["setosa", "versicolor", "virginica"]),
    "wine": ("wine_data.csv", _WINE.split(), ["cultivar_1", "cultivar_2", "cultivar_3"]),
    "wdbc": ("breast_cancer.csv", _WDBC, ["malignant", "benign"]),
}
BUNDLED = (*_CLASSIFIED, "diabetes")


def load_bundled(name: str) -> Table:
    """One of `BUNDLED`. Its target is named `class`, or `progression` in diabetes, which is in its own units."""
    package = find_spec("sklearn")
    assert package and package.origin, "scikit-learn is a dependency"
    folder = Path(package.origin).parent / "datasets" / "data"
    if name == "diabetes":
        features = _DIABETES.split()
        columns = np.loadtxt(folder / "diabetes_data_raw.csv.gz").T
        target = TargetColumn.of_numbers("progression", np.loadtxt(folder / "diabetes_target.csv.gz"))
    else:
        filename, features, labels = _CLASSIFIED[name]
        cells = np.loadtxt(folder / filename, delimiter=",", skiprows=1).T
        columns = cells[:-1]
        target = TargetColumn.of_classes("class", Levels.sorted(labels, cells[-1].astype(np.int64)))
    return assemble_table(features, np.ascontiguousarray(columns), {}, target)
