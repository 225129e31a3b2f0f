"""Jobs that run in steps, so that the main thread is never held for long."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator

# A job that took longer than this runs again only once its data has been left alone for REST_S.
# Less has more meshes stand still while they are dragged; more makes Blender stutter.
COSTLY_S = 0.03
# Less reads a large mesh between two moves of the mouse; more shows it later.
REST_S = 0.3


class Agenda:
    """Runs its jobs one after another. A job that is added twice runs once."""

    def __init__(self, start: Callable[[Hashable], Iterator[None]], rests: bool) -> None:
        self._start = start
        self._rests = rests
        self._waiting: OrderedDict[Hashable, None] = OrderedDict()
        self._resting: dict[Hashable, float] = {}  # Until when.
        self._costly: set[Hashable] = set()
        self._job: Hashable = None
        self._steps: Iterator[None] | None = None
        self._spent_s = 0.0

    def __len__(self) -> int:
        return len(self._waiting) + len(self._resting) + (self._steps is not None)

    def add(self, job: Hashable) -> None:
        if self._rests and job in self._costly:
            self._resting[job] = time.monotonic() + REST_S
        else:
            self._waiting[job] = None

    def restart(self, job: Hashable) -> None:
        """As `add`, for a job whose steps can't go on once its data has changed."""
        if self._steps and self._job == job:
            self._steps = None
            self._costly.add(job)
        self.add(job)

    def step(self) -> bool:
        """Returns whether there was anything to do."""
        if not self._steps:
            now = time.monotonic()
            for job in [job for job, until in self._resting.items() if until <= now]:
                del self._resting[job]
                self._waiting[job] = None
            if not self._waiting:
                return False
            self._job = self._waiting.popitem(last=False)[0]
            self._steps, self._spent_s = self._start(self._job), 0.0
        began = time.thread_time()
        is_done = next(self._steps, True)
        self._spent_s += time.thread_time() - began
        if is_done:
            self._steps = None
            (self._costly.add if self._spent_s > COSTLY_S else self._costly.discard)(self._job)
        return True
