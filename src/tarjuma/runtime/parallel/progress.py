"""Progress reporting and cancellation for long jobs."""

from collections.abc import Callable, Iterable, Iterator

type Progress = Callable[[str, int, int], None]
"""Called with a stage's name, its finished steps and its total steps. Raise to cancel."""


class ProgressReporter:
    """Forwards progress to `callback`, or discards it if `callback` is None."""

    def __init__(self, callback: Progress | None = None) -> None:
        self._callback = callback

    def report(self, stage: str, done: int = 0, total: int = 1) -> None:
        """Report that `done` of the `total` steps of `stage` are finished."""
        if self._callback:
            self._callback(stage, done, total)

    def track[Step](self, stage: str, steps: Iterable[Step], total: int) -> Iterator[Step]:
        """Yield `steps`, and report each as finished when the next is requested."""
        self.report(stage, 0, total)
        for done, step in enumerate(steps, 1):
            yield step
            self.report(stage, done, total)
