"""Installing a program from conda-forge into the cache folder."""

import asyncio
import fcntl
from pathlib import Path

from featsieve.machine import cache_folder


def installed(name: str, requirement: str) -> Path:
    """The prefix, with its `bin`, in which the package has been installed once."""
    prefix = cache_folder() / name
    prefix.mkdir(parents=True, exist_ok=True)
    with (cache_folder() / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            print(f"Installing {requirement} from conda-forge into {prefix}, once.", flush=True)
            asyncio.run(_install(requirement, prefix))
            (prefix / "installed").touch()
    return prefix


async def _install(requirement: str, prefix: Path) -> None:
    import rattler

    platform = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], [requirement], virtual_packages=platform)
    await rattler.install(packages, prefix, show_progress=False)
