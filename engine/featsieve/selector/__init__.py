"""`featsieve.SubsetSelector`: the engine as a scikit-learn selector."""

from featsieve.machine import make_kernels_writable

# Before any of this package's modules imports a kernel.
make_kernels_writable()
