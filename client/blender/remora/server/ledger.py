"""Compares what is wanted with what was sent, and says what may go next. It has no socket."""

import threading
from collections import Counter, OrderedDict, defaultdict, deque
from enum import Enum
from typing import get_args

from ..things import NOTHING, Deferred, Json, Key, Kind, Thing
from .change import Change, Sent


class Lane(Enum):
    """Each lane has a thread and a connection, so that a move never waits for an upload."""

    QUICK = 0
    BULK = 1


class Ledger:
    """A change names only things that the server has confirmed, and keeps them from removal while
    it is under way. So changes may apply in any order, within a batch and between lanes.
    """

    def __init__(self) -> None:
        self.has_work = {lane: threading.Event() for lane in Lane}
        self.refusals: dict[Key, str] = {}
        self._inbox: deque[tuple[Key, Thing | None]] = deque()
        self._lock = threading.Lock()
        self._wanted: dict[Key, Thing] = {}
        self._users: defaultdict[Key, set[Key]] = defaultdict(set)  # Among the wanted.
        self._sent: dict[Key, Sent] = {}
        self._holds: Counter[Key] = Counter()  # Uses by what is sent or under way.
        self._under_way: set[Key] = set()
        self._to_check: dict[Lane, dict[Kind, OrderedDict[Key, None]]] = {
            lane: {kind: OrderedDict() for kind in get_args(Kind)} for lane in Lane
        }
        self._backlog = 0

    def want(self, key: Key, thing: Thing | None) -> None:
        """For the main thread, which it never makes wait. None takes the thing away."""
        self._inbox.append((key, thing))
        self.has_work[Lane.QUICK].set()

    @property
    def backlog(self) -> int:
        """About how many things the server lacks. It is 0 only if there is none."""
        return len(self._inbox) + self._backlog

    def start_over(self) -> None:
        """The server has none of the things now. No lane may be at work."""
        with self._lock:
            self._sent, self._holds, self._under_way, self.refusals = {}, Counter(), set(), {}
            for key in self._wanted:
                self._check(key)
            self._count()

    def take(self, lane: Lane, most: int) -> list[Change]:
        """The next changes, lights first. Each must come back to one of the methods below."""
        with self._lock:
            self.has_work[lane].clear()
            self._backlog += 1  # Things are between the inbox and a queue for a while.
            for _ in range(len(self._inbox)):
                self._accept(*self._inbox.popleft())
            changes: list[Change] = []
            for queue in self._to_check[lane].values():
                while queue and len(changes) < most:
                    change = self._plan(queue.popitem(last=False)[0])
                    if change and lane is Lane.QUICK and _is_bulky(change):
                        self._check(change.key, Lane.BULK)
                    elif change:
                        self._under_way.add(change.key)
                        self._holds.update(change.uses)
                        changes.append(change)
            self._count()
            return changes

    def confirm(self, change: Change, id: int) -> None:
        with self._lock:
            sent = Sent(id, change.thing, change.values, change.uses) if change.thing else None
            self._record(change.key, sent)
            self._end(change)

    def refuse(self, change: Change, reason: str) -> None:
        """The thing is not tried again until it changes."""
        with self._lock:
            if self._wanted.get(change.key) is change.thing:
                self.refusals[change.key] = reason
                self._check_users(change.key)
            self._end(change)

    def forget(self, change: Change, keys: frozenset[Key]) -> None:
        """The change came to nothing, and the server is taken to lack these things."""
        with self._lock:
            for key in keys:
                self._record(key, None)
                self._check(key)
            self._check(change.key)
            self._end(change)

    def _accept(self, key: Key, thing: Thing | None) -> None:
        for used in self._wanted.pop(key, NOTHING).uses:
            self._users[used].discard(key)
            if not self._users[used]:
                del self._users[used]
        if thing:
            self._wanted[key] = thing
            for used in thing.uses:
                self._users[used].add(key)
        self.refusals.pop(key, None)
        self._check(key)
        if key.kind in ("mesh", "texture"):  # It may have become NOTHING, or ceased to be.
            self._check_users(key)

    def _target(self, key: Key) -> Json | None:
        """Empty for a thing that its users must do without, and None for one that is to come."""
        if self._wanted.get(key) is NOTHING or (key in self.refusals and key.kind != "material"):
            return {}
        if key in self._sent:
            return {"id": self._sent[key].id}
        return {} if key in self.refusals else None

    def _plan(self, key: Key) -> Change | None:
        if key in self._under_way:
            return None  # `_end` checks it again.
        thing, old = self._wanted.get(key, NOTHING), self._sent.get(key)
        if thing is NOTHING:
            return Change(key, None, old, {}) if old and key not in self._holds else None
        if key in self.refusals:
            return None
        targets = self._targets(thing)
        if not old and len(targets) < len(thing.uses):
            return None
        return Change(key, thing, old, targets)

    def _targets(self, thing: Thing) -> dict[Key, Json]:
        return {key: target for key in thing.uses if (target := self._target(key)) is not None}

    def _record(self, key: Key, sent: Sent | None) -> None:
        old = self._sent.pop(key, None)
        if sent:
            self._sent[key] = sent
            self._holds.update(sent.uses)
        if old:
            self._release(old.uses)
        if not (old and sent and old.id == sent.id):
            self._check_users(key)

    def _end(self, change: Change) -> None:
        self._under_way.discard(change.key)
        self._release(change.uses)
        thing = self._wanted.get(change.key, NOTHING)
        if thing is not (change.thing or NOTHING) or self._targets(thing) != change.targets:
            self._check(change.key)
        self._count()

    def _release(self, keys: frozenset[Key]) -> None:
        for key in keys:
            self._holds[key] -= 1
            if self._holds[key] == 0:
                del self._holds[key]
                self._check(key)

    def _check(self, key: Key, lane: Lane = Lane.QUICK) -> None:
        self._to_check[lane][key.kind][key] = None
        if not self.has_work[lane].is_set():
            self.has_work[lane].set()

    def _check_users(self, key: Key) -> None:
        for user in self._users.get(key, ()):
            self.refusals.pop(user, None)  # This thing may have been the cause.
            self._check(user)

    def _count(self) -> None:
        self._backlog = len(self._under_way) + sum(
            len(queue) for queues in self._to_check.values() for queue in queues.values())


def _is_bulky(change: Change) -> bool:
    """Whether it needs an upload, or would wait on the server behind a mesh that is being built."""
    old = change.old.thing.values if change.old else {}
    new = (change.thing or NOTHING).values
    if change.key.kind == "material":
        return not (change.old and new) or change.uses != change.old.uses or any(
            name.endswith("Texture") and value != old[name] for name, value in new.items())
    return change.key.kind in ("mesh", "texture") or any(
        isinstance(value, Deferred) and value is not old.get(name) for name, value in new.items())
