"""Feature subset selection as a plain library."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from featsieve.selector.selector import SubsetSelector

__version__ = "0.2.0"
__all__ = ["SubsetSelector"]


def __getattr__(name: str) -> object:
    # The selector loads scikit-learn and Numba, which the API process and `--help` must not.
    if name == "SubsetSelector":
        from featsieve.selector.selector import SubsetSelector

        return SubsetSelector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
