"""Feature subset selection as a plain library."""

from importlib import import_module

__version__ = "0.3.0"

# Each is imported when it is first used. The selector loads scikit-learn and Numba, which the API and `--help` must
# not. __init__.pyi tells type checkers of the same names.
_MODULE_OF = {
    "Result": "featsieve.result",
    "Spec": "featsieve.spec",
    "SpecError": "featsieve.errors",
    "SubsetSelector": "featsieve.selector.selector",
    "read_table": "featsieve.data.reading",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
