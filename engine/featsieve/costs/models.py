"""What one fold of each compiled model costs, in nanoseconds and bytes.

The rates that end in `_NS` were fitted to the times of batches on generated tables, and `python -m benchmarks.costs`
fits them again. `train` and `test` are a fold's rows, and `size` is a subset's columns.
"""

import math

from featsieve.costs.base import Cost

_FLOAT_BYTES = 8


def log2(value: float) -> float:
    """How many times a count can be halved, and at least once."""
    return math.log2(max(value, 2))


def _outputs(classes: int) -> int:
    return 1 if classes == 2 else classes


# Nearest neighbours. A term is one column of one pair of rows.
KNN_TERM_NS = 0.046
KNN_INSERTION_NS = 0.2
KNN_VOTE_NS = 1.5
KNN_TEST_ROW_NS = 5.0
KNN_ORDERING_NS = 20.0
"""Putting one cell in the order of a k-d tree."""
_KNN_ORDERED_COLUMNS = 5
"""Ordering takes no longer for more columns than this, since each level of the tree splits on one."""
_KNN_LAST_EDIT_TERMS = 1.6
"""A move's last column is also compared with the nearest so far."""
_KNN_BASE_TERMS = 0.65
"""A base's columns are summed four at a time."""
_KNN_VISITS_A_ROOT = 12
"""In three columns, a block of test rows visits so many times the root of the training rows."""
_KNN_VISITS_GROWTH = 1.7
"""And so many times more for each further column."""
_KNN_RANKS_A_PASS = 5


def knn_cost(train: float, test: float, size: float, neighbors: int, by_tree: bool) -> Cost:
    ordering = 0.0
    visited = train
    if by_tree:
        ordering = KNN_ORDERING_NS * train * min(size, _KNN_ORDERED_COLUMNS)
        visited = min(train, _KNN_VISITS_A_ROOT * train**0.5 * _KNN_VISITS_GROWTH ** (size - 3))
    column = KNN_TERM_NS * visited * test
    test_row = KNN_TEST_ROW_NS + KNN_VOTE_NS * neighbors
    if neighbors > 1:
        # A row is ranked if it is among the nearest so far for any of a block's eight test rows.
        ranked = min(visited, 4 * neighbors * log2(visited / neighbors))
        test_row += KNN_INSERTION_NS * ranked * math.ceil(neighbors / _KNN_RANKS_A_PASS)
    edit = _KNN_LAST_EDIT_TERMS * column + test * test_row
    base = _KNN_BASE_TERMS * size * column + ordering
    # The moves of a small base share no column, and each then needs a tree of its own.
    return Cost(edit=edit + ordering / size**3, fresh=edit + base - column / 2, batch=base, memory=0)


# Linear discriminants and least squares, which add a row to a factor for each edit.
LINEAR_MOVE_NS = 60.0
LINEAR_COLUMN_NS = 8.0
LINEAR_FACTOR_ENTRY_NS = 1 / 12
LINEAR_TRAIN_CELL_NS = 0.05
LINEAR_TEST_CELL_NS = 0.07
LINEAR_DECISION_NS = 0.25
_LINEAR_GATHERED_ROWS = 200
"""A taller table has its covariances in a table, so that a move reads no training row."""
# With more columns than rows, each subset takes a decomposition of the rows' products.
LINEAR_WIDE_FIT_NS = 60e3
LINEAR_WIDE_PAIR_NS = 60.0
LINEAR_WIDE_PRODUCT_NS = 0.06
LINEAR_WIDE_DECOMPOSING_NS = 0.25
LINEAR_WIDE_CELL_NS = 4.0


def linear_functions_cost(train: float, test: float, classes: int, size: float) -> Cost:
    if size > train - classes:
        pair = LINEAR_WIDE_PAIR_NS + LINEAR_WIDE_PRODUCT_NS * size + LINEAR_WIDE_DECOMPOSING_NS * train
        each = LINEAR_WIDE_FIT_NS + train**2 * pair + LINEAR_WIDE_CELL_NS * size * (train + test)
        return Cost(edit=each, fresh=each, batch=0, memory=4 * _FLOAT_BYTES * size * train)
    column = LINEAR_COLUMN_NS + LINEAR_FACTOR_ENTRY_NS * size + LINEAR_TEST_CELL_NS * test
    column += LINEAR_TRAIN_CELL_NS * min(train, _LINEAR_GATHERED_ROWS)
    edit = LINEAR_MOVE_NS + size * column + LINEAR_DECISION_NS * test * classes
    fresh = edit * (1 + size / 2)
    return Cost(edit, fresh, batch=fresh / 2, memory=_FLOAT_BYTES * size * (2 * size + test))


# Quadratic discriminants, which factor each class's covariance anew for every subset.
QDA_MOVE_NS = 100.0
QDA_COLUMN_NS = 20.0
QDA_FACTOR_ENTRY_NS = 4.0
QDA_FACTORING_NS = 1 / 30
QDA_TEST_CELL_NS = 0.3
QDA_SUBSTITUTING_NS = 0.03


def qda_cost(test: float, classes: int, size: float) -> Cost:
    factoring = QDA_COLUMN_NS + QDA_FACTOR_ENTRY_NS * size + QDA_FACTORING_NS * size**2
    predicting = test * (QDA_TEST_CELL_NS + QDA_SUBSTITUTING_NS * size)
    each = QDA_MOVE_NS + classes * size * (factoring + predicting)
    return Cost(edit=each, fresh=each, batch=0, memory=_FLOAT_BYTES * size * (2 * classes * size + 64))


# Naive Bayes, for one class.
BAYES_COLUMN_NS = 20.0
BAYES_TEST_CELL_NS = 0.12


def naive_bayes_cost(test: float, classes: int, size: float) -> Cost:
    """Copying the base's sums takes about as long as a column."""
    column = classes * (BAYES_COLUMN_NS + BAYES_TEST_CELL_NS * test)
    return Cost(edit=2 * column, fresh=(size + 1) * column, batch=size * column, memory=0)


# The rotation that stands in for a very wide subset, by pair of rows.
ROTATION_FIT_NS = 300e3
ROTATION_PAIR_NS = 40.0
ROTATION_DECOMPOSING_NS = 0.2
ROTATION_PRODUCT_NS = 0.025
ROTATED_FROM_COLUMNS_A_ROW = 4
"""With more columns than this for each row, the rotation saves more than it takes."""


def rotation_cost(rows: float, size: float) -> tuple[Cost, float]:
    """Its cost, and how many columns the model then sees."""
    if size <= ROTATED_FROM_COLUMNS_A_ROW * rows:
        return Cost(0, 0, 0, 0), size
    rotating = ROTATION_FIT_NS + rows**2 * (ROTATION_PAIR_NS + ROTATION_DECOMPOSING_NS * rows)
    products = ROTATION_PRODUCT_NS * size * rows**2
    return Cost(edit=rotating, fresh=rotating + products, batch=0, memory=0), rows


# Logistic regression, for one output and one round.
LOGISTIC_ROUND_NS = 100.0
LOGISTIC_COLUMN_NS = 25.0
LOGISTIC_ROW_NS = 2.2
LOGISTIC_CELL_NS = 0.13
LOGISTIC_HESSIAN_ENTRY_NS = 8.0
LOGISTIC_HESSIAN_ROW_NS = 0.035
_LOGISTIC_BINARY_ROUNDS = 4.5
_LOGISTIC_MULTICLASS_ROUNDS = 6
_LOGISTIC_COLD_FACTOR = 2.5
"""A fit from zero, to the last digit, takes so many times as long as one from its base's solution."""
_LOGISTIC_HESSIAN_COLUMNS = 96
"""Beyond this, only the Hessian's diagonal is used."""
_LOGISTIC_COLUMNS_A_SLOWING = 16
"""Fitted to counts of words. Independent columns need a tenth of the rounds that this gives."""


def logistic_cost(train: float, test: float, classes: int, size: float) -> Cost:
    rotation, seen = rotation_cost(train + test, size)
    outputs = _outputs(classes)
    rounds = _LOGISTIC_BINARY_ROUNDS if classes == 2 else _LOGISTIC_MULTICLASS_ROUNDS
    # Without the whole Hessian, and unless a rotation has made the columns orthogonal, it takes far more rounds.
    if size > _LOGISTIC_HESSIAN_COLUMNS and seen == size:
        rounds *= 1 + min(size, train) * min(size / train, 2) / _LOGISTIC_COLUMNS_A_SLOWING
    gradient = LOGISTIC_ROUND_NS + LOGISTIC_COLUMN_NS * seen + train * (LOGISTIC_ROW_NS + LOGISTIC_CELL_NS * seen)
    hessian_entries = min(seen, _LOGISTIC_HESSIAN_COLUMNS) ** 2
    hessian = hessian_entries * (LOGISTIC_HESSIAN_ENTRY_NS + LOGISTIC_HESSIAN_ROW_NS * train)
    warm = outputs * (rounds * gradient + hessian)
    cold = _LOGISTIC_COLD_FACTOR * warm
    # L-BFGS keeps about 40 vectors, and the objective 4 of the rows.
    memory = _FLOAT_BYTES * outputs * (40 * seen + 4 * train + _LOGISTIC_HESSIAN_COLUMNS**2)
    return Cost(edit=warm + rotation.edit, fresh=cold + rotation.fresh, batch=cold, memory=memory)


# Support vector machines. An entry is one of the kernel matrix.
SVM_ENTRY_NS = 0.7
SVM_ENTRY_COLUMN_NS = 0.04
SVM_ENTRY_CLASS_NS = 0.1
SVM_CELL_NS = 2.0
SVM_ROUND_NS = 80.0
SVM_ROUND_ROW_NS = 0.5
_SVM_SUPPORT_SHARE = 0.5
"""Of the rows. The real share depends on how well the classes separate, which a plan cannot see."""
_SVM_RBF_ROUNDS_A_ROW = 0.35
_SVM_LINEAR_ROUNDS_A_ROW = 3
"""At a C of 1. They grow with its root."""


def svm_cost(train: float, test: float, classes: int, size: float, linear: bool, price: float) -> Cost:
    """`price` is C."""
    rotation, seen = rotation_cost(train + test, size)
    pairs = classes * (classes - 1) / 2
    rows = 2 * train / classes
    rounds_a_row = _SVM_LINEAR_ROUNDS_A_ROW * max(price, 1) ** 0.5 if linear else _SVM_RBF_ROUNDS_A_ROW
    entry = SVM_ENTRY_NS + SVM_ENTRY_COLUMN_NS * seen
    row = SVM_CELL_NS * seen + _SVM_SUPPORT_SHARE * rows * entry
    row += rounds_a_row * (SVM_ROUND_NS + SVM_ROUND_ROW_NS * rows)
    predicting = _SVM_SUPPORT_SHARE * train * test * (entry + SVM_ENTRY_CLASS_NS * classes)
    each = rotation.fresh + pairs * rows * row + predicting
    return Cost(edit=each, fresh=each, batch=0, memory=_FLOAT_BYTES * (2 * seen * rows + pairs * test))


# Trees. A row is paid for at each level that it passes, and a cell is a row in a column that a node tries.
TREE_FIT_NS = 12e3
TREE_ROW_NS = 1.5
TREE_CELL_NS = 2.2
TREE_MULTICLASS_CELL_NS = 2.8
TREE_TEST_ROW_NS = 0.8
TREE_NODE_NS = 40.0
TREE_NODE_COLUMN_NS = 25.0
TREE_NODE_CLASS_NS = 1.0
BOOSTING_RESIDUAL_NS = 8.0
_TREE_IMBALANCE = 1.1
"""How many times deeper than in a balanced tree the average row lies."""
_TREE_ROWS_A_NODE_OF_CLASSES = 5
_TREE_ROWS_A_NODE_OF_NUMBERS = 2
_TREE_CACHED_ROWS = 4000
"""Past so many rows, a tree's counters outgrow the processor's caches."""
_BOOTSTRAP_SHARE = 0.63
"""Of the rows, those that a bootstrap sample holds: 1 - 1 / e."""
_TREE_ROW_BYTES = 110


def tree_nanoseconds(rows: float, test: float, classes: int, tried: float, depth: int | None = None) -> float:
    """Growing one tree on so many distinct rows, trying so many columns at each node."""
    levels = min(depth or math.inf, _TREE_IMBALANCE * log2(rows))
    rows_a_node = _TREE_ROWS_A_NODE_OF_CLASSES if classes > 1 else _TREE_ROWS_A_NODE_OF_NUMBERS
    nodes = min(rows / rows_a_node, 2**levels)
    cell = TREE_MULTICLASS_CELL_NS if classes > 2 else TREE_CELL_NS
    cell *= max(rows / _TREE_CACHED_ROWS, 1) ** 0.5
    level = rows * (TREE_ROW_NS + tried * cell) + TREE_TEST_ROW_NS * test
    node = TREE_NODE_NS + tried * (TREE_NODE_COLUMN_NS + TREE_NODE_CLASS_NS * classes)
    return float(levels * level + nodes * node)


def tree_cost(train: float, test: float, classes: int, size: float, depth: int | None) -> Cost:
    each = TREE_FIT_NS + tree_nanoseconds(train, test, classes, size, depth)
    return Cost(edit=each, fresh=each, batch=0, memory=_TREE_ROW_BYTES * train)


def forest_cost(train: float, test: float, classes: int, tried: float, depth: int | None, trees: int) -> Cost:
    tree = tree_nanoseconds(_BOOTSTRAP_SHARE * train, test, classes, tried, depth)
    each = TREE_FIT_NS + trees * tree
    return Cost(edit=each, fresh=each, batch=0, memory=_TREE_ROW_BYTES * train)


def boosting_cost(train: float, test: float, classes: int, size: float, depth: int, stages: int) -> Cost:
    outputs = _outputs(classes)
    tree = BOOSTING_RESIDUAL_NS * train + tree_nanoseconds(train, test, 2, size, depth)
    each = TREE_FIT_NS + stages * outputs * tree
    return Cost(edit=each, fresh=each, batch=0, memory=train * (_TREE_ROW_BYTES + 4 * _FLOAT_BYTES * outputs))
