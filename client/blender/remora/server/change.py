"""The edits that take one thing from what the server has to what is wanted."""

from dataclasses import dataclass, field
from typing import Any

from ..assets import Asset
from ..things import Deferred, Json, Key, Thing


@dataclass(frozen=True)
class Sent:
    """A thing as the server has it."""

    id: int
    thing: Thing
    values: Json  # With Targets for Keys, and ids for Assets.
    uses: frozenset[Key]


class _Unsent(Exception):
    """A value names a thing that is still on its way."""


def removal(key: Key, id: int) -> Json:
    if key.kind == "sky":
        return {"setSky": {"radianceNits": {}, "panorama": False}}
    if key.kind == "camera":
        return {"removeCamera": {"name": key.name}}
    target = key.kind if key.kind in ("node", "light") else "target"
    return {"remove" + key.kind.title(): {target: {"id": id}}}


def _addition(key: Key, values: Json) -> Json:
    if key.kind in ("mesh", "texture"):
        return {"add" + key.kind.title(): {"name": key.name, **values}}
    values = dict(values)
    outer = {"placements": values.pop("placements")} if "placements" in values else {}
    return {"add" + key.kind.title(): {"name": key.name, "values": values, **outer}}


def _update(key: Key, id: int, values: Json) -> Json:
    fields = {"values": values} if key.kind in ("node", "light") else values
    return {"set" + key.kind.title(): {key.kind: {"id": id}, **fields}}


@dataclass(eq=False)
class Change:
    key: Key
    thing: Thing | None  # None removes it.
    old: Sent | None
    targets: dict[Key, Json]  # Of the things that it uses, but for those still on their way.

    # What `prepare` fills in.
    values: Json = field(default_factory=dict)
    edits: list[Json] = field(default_factory=list)
    assets: list[Asset] = field(default_factory=list)

    @property
    def uses(self) -> frozenset[Key]:
        """What the server must keep for it."""
        uses = frozenset(key for key, target in self.targets.items() if target)
        if self.old and self.thing and len(self.targets) < len(self.thing.uses):
            return uses | self.old.uses
        return uses

    def prepare(self) -> None:
        """Works out the edits. This makes the thing's Deferreds, and so may take long."""
        old = self.old.values if self.old else {}
        for name, value in (self.thing.values if self.thing else {}).items():
            assets: list[Asset] = []
            try:
                self.values[name] = self._resolve(value, assets)
            except _Unsent:
                self.values[name] = old[name]
            if self.values[name] != old.get(name):
                self.assets += assets
        if self.values != old:
            self.edits = self._edits()

    def _resolve(self, value: Any, assets: list[Asset]) -> Any:
        if isinstance(value, Deferred):
            return self._resolve(value.get(), assets)
        if isinstance(value, Asset):
            assets.append(value)
            return value.id
        if isinstance(value, Key):
            if value not in self.targets:
                raise _Unsent
            return self.targets[value]
        if isinstance(value, dict):
            return {name: self._resolve(part, assets) for name, part in value.items()}
        if isinstance(value, list):
            return [self._resolve(part, assets) for part in value]
        return value

    def _edits(self) -> list[Json]:
        key, old, values = self.key, self.old, self.values
        if old and not values:
            return [removal(key, old.id)]
        if key.kind == "camera":
            return [{"saveCamera": {"name": key.name, **values}}]
        if key.kind == "sky":
            is_known = old and old.values.get("panoramaAsset") == values.get("panoramaAsset")
            # To name it again would have the batch wait behind meshes.
            return [{"setSky": {**values, "panoramaAsset": None} if is_known else values}]
        if not old:
            return [_addition(key, values)]
        if values.get("placements") != old.values.get("placements"):  # No edit changes them.
            return [removal(key, old.id), _addition(key, values)]
        # What others have changed on the page stays, until Blender changes the same value.
        changed = {name: value for name, value in values.items() if value != old.values.get(name)}
        return [_update(key, old.id, changed)]
