"""Unlike a worker, `featsieve submit` loads or compiles each kernel when a search first calls it."""

from numba.core import event

from featsieve.report.progress import Status


class CompilingNotice(event.Listener):  # type: ignore[misc]
    """Says why the user waits. Numba tells of a compilation only where its cache has no such kernel."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._told = False
        event.register("numba:compile", self)

    def on_start(self, _: event.Event) -> None:
        if not self._told:
            self._status.note("Compiling kernels for this kind of search. That happens once; later runs skip it.")
        self._told = True
        self._status.show("Compiling")

    def on_end(self, _: event.Event) -> None:
        pass

    def close(self) -> None:
        event.unregister("numba:compile", self)
