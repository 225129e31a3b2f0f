"""What `scene` makes of Blender's data, and `server` sends. Neither knows the other."""

import traceback
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
Kind = Literal["light", "sky", "camera", "material", "node", "texture", "mesh"]


class Key(NamedTuple):
    """Names a thing. Among a thing's values, it stands for that thing's Target."""

    kind: Kind
    name: str
    detail: Hashable = None  # Tells apart things of one name.


class Untranslatable(Exception):
    """Its text tells the user why something is left out."""


def reason_for(error: Exception) -> str:
    """For a note. Whatever goes wrong with one thing, the others are still sent."""
    if isinstance(error, Untranslatable):
        return str(error)
    traceback.print_exception(error)
    return f"can't be read ({error!r})"


class Deferred:
    """A value that takes long to make, and so is made off the main thread, once."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make: Callable[[], Any] | None = make
        self._value: Any = None

    def get(self) -> Any:
        if self._make is not None:
            self._value = self._make()
            self._make = None  # Frees the arrays that it was made from.
        return self._value


@dataclass(frozen=True)
class Thing:
    """Fields of edit.proto in the JSON mapping. They may hold Keys, Assets and Deferreds."""

    values: Json
    uses: frozenset[Key] = frozenset()  # The Keys that may be among the values.


# A thing that others may name, but that has nothing to show: a mesh with no faces, a lost image.
NOTHING = Thing({})
