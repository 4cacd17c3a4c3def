"""The sizes at which a path is looked at."""

from featsieve.subsets.space import Space

_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 25, 32, 40, 50, 64, 90, 128, 180, 256, 512, 1024, 2048)
_LONG_STEPS = (1, 2, 3, 4, 6, 8, 12, 16, 25, 32, 40, 50, 64, 100, 200, 400, 800, 1600)
"""For a slow model. Most of its time goes on the large sizes, where the curve is flat, so those are halved."""
_FEW_UNITS = 32
"""With no more than this, every fit is a small one."""
_NEAR_THE_END = 0.85
"""A size above this share of all the units would tell nothing that they do not."""


def path_sizes(space: Space, most: int, slow: bool) -> list[int]:
    """Counts of free units, ascending and up to `most`. The space's least and greatest size are among them."""
    usual = _LONG_STEPS if slow and most > _FEW_UNITS else _SIZES
    sizes = {size for size in usual if size <= max(_NEAR_THE_END * most, 8)}
    sizes |= {space.smallest, space.low, space.high}
    return [*sorted(size for size in sizes if space.smallest <= size < most), most]


def sizes_by_share(space: Space, most: int, share: float) -> list[int]:
    """The sizes that dropping this share at a time passes through, ascending. It stops at the space's bounds."""
    sizes = [most]
    while (size := sizes[-1]) > 1:
        bound = max((bound for bound in (1, space.low, space.high) if bound < size), default=1)
        sizes.append(max(size - max(int(size * share), 1), bound))
    return sizes[::-1]
