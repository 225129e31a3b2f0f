"""The things that have been read, who made each, and who uses it."""

from collections.abc import Callable, Hashable, Iterator

from ..things import NOTHING, Key, Thing

# More make a step longer. An object's things must fit in one, as two agendas may read it.
THINGS_IN_ONE_STEP = 100


class Stock:
    def __init__(self, want: Callable[[Key, Thing | None], None],
                 ask_for: Callable[[Key], None]) -> None:
        """`want` hears of each change, and `ask_for` of each thing that is used but not there."""
        self.things: dict[Key, Thing] = {}
        self.notes: dict[Hashable, list[str]] = {}  # By maker.
        self._want = want
        self._ask_for = ask_for
        self._made: dict[Hashable, set[Key]] = {}
        self._makers: dict[Key, Hashable] = {}
        self._users: dict[Key, set[Key]] = {}
        self._unused: set[Key] = set()

    def users_of(self, key: Key) -> set[Key]:
        return self._users.get(key, set())

    def makers_of_users(self, key: Key) -> set[Hashable]:
        return {self._makers[user] for user in self.users_of(key)}

    def replace(self, maker: Hashable, things: dict[Key, Thing],
                notes: dict[str, list[str]]) -> Iterator[None]:
        """Replaces all that one maker has made."""
        self.notes.pop(maker, None)
        if lines := [f"{topic}: {note}" for topic, texts in notes.items() for note in texts]:
            self.notes[maker] = lines
        old = self._made.pop(maker, set())
        if things:
            self._made[maker] = set(things)
        for count, key in enumerate([*old.difference(things), *things], 1):
            if (thing := things.get(key)) != self.things.get(key):
                self._put(key, thing, maker)
            if count % THINGS_IN_ONE_STEP == 0:
                yield

    @property
    def has_unused(self) -> bool:
        return bool(self._unused)

    def pop_unused(self) -> Key | None:
        """A thing that has lost its last user, if it has found no other."""
        key = self._unused.pop()
        return None if key in self._users else key

    def _put(self, key: Key, thing: Thing | None, maker: Hashable) -> None:
        old, new = self.things.pop(key, NOTHING).uses, (thing or NOTHING).uses
        self._makers.pop(key, None)
        if thing:
            self.things[key], self._makers[key] = thing, maker
            if key == maker and key not in self._users:  # It lost them while it was read.
                self._unused.add(key)
        for used in new - old:
            self._users.setdefault(used, set()).add(key)
            if used not in self.things:
                self._ask_for(used)
        for used in old - new:
            self._users[used].remove(key)
            if not self._users[used]:
                del self._users[used]
                self._unused.add(used)
        self._want(key, thing)
