"""Names for Blender's data. A reference must not outlive a step, as an undo may free its target."""

from typing import Any, NamedTuple


class Name(NamedTuple):
    name: str
    library: str | None


class Gone(Exception):
    """What was to be read has been removed or renamed since it was asked for."""


def name_of(data: Any) -> Name:
    original = data.original
    library = original.library
    return Name(original.name, library.filepath if library else None)


def find(collection: Any, name: Name) -> Any:
    found = collection.get(tuple(name))
    if found is None:
        raise Gone
    return found
