"""Names this engine by its source.

A checkpoint means something only to the code that wrote it: even a changed cost model moves the stages of `auto`. So
the store keeps a job's stamp beside its checkpoints, and another engine starts that job again from its spec.
"""

import hashlib
from pathlib import Path


def stamp_of(package: Path) -> str:
    sha = hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        sha.update(b"%s\0%s\0" % (path.relative_to(package).as_posix().encode(), path.read_bytes()))
    return sha.hexdigest()[:16]


ENGINE = stamp_of(Path(__file__).parent)
