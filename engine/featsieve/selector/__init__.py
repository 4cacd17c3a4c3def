"""`featsieve.SubsetSelector`: the engine as a scikit-learn selector."""

from importlib import import_module

from featsieve.machine import make_kernels_writable

# Before any of this package's modules imports a kernel.
make_kernels_writable()


def __getattr__(name: str) -> object:
    """Pickles of release 0.1.0 name the selector by this path."""
    if name != "SubsetSelector":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    old_pickles = import_module(f"{__name__}.old_pickles")
    old_pickles.supply_names_of_0_1_0()
    return old_pickles.SubsetSelector
