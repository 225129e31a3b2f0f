"""Sends one lane's changes: their assets first, and then their edits."""

import base64
from collections.abc import Iterator
from contextlib import suppress

from ..assets import Asset
from ..things import Json, reason_for
from .change import Change, removal
from .channel import Channel, Refusal
from .connection import Code
from .ledger import Lane, Ledger

# The changes in a batch. More hold Python's lock, and the next move, for longer; fewer wait for
# more of the server's ticks. The server's limit is 10,000 edits.
BATCH_CHANGES = {Lane.QUICK: 500, Lane.BULK: 250}
# A batch ends early with this much to upload, or with this many parts of meshes, so that a scene
# shows piece by piece, and no message nears the server's 4 MiB.
BATCH_BYTES = 16 << 20
BATCH_ASSETS = 10_000


class Sender:
    def __init__(self, ledger: Ledger, lane: Lane, channel: Channel) -> None:
        self.bytes_left = 0  # Of the present upload.
        self.save_error = ""
        self._ledger = ledger
        self._lane = lane
        self._channel = channel

    def send_some(self) -> bool:
        """Returns whether there was anything to send."""
        changes = self._ledger.take(self._lane, BATCH_CHANGES[self._lane])
        batch: list[Change] = []
        size = count = 0
        for change in filter(self._prepare, changes):
            batch.append(change)
            size += sum(asset.frame_bytes for asset in change.assets)
            count += len(change.assets)
            if size >= BATCH_BYTES or count >= BATCH_ASSETS:
                self._deliver(batch)
                batch, size, count = [], 0, 0
        if batch:
            self._deliver(batch)
        return bool(changes)

    def _prepare(self, change: Change) -> bool:
        try:
            change.prepare()
        except Exception as error:
            self._ledger.refuse(change, reason_for(error))
            return False
        if not change.edits:
            self._ledger.confirm(change, change.old.id if change.old else 0)
        return bool(change.edits)

    def _deliver(self, changes: list[Change]) -> None:
        try:
            self._upload({asset.id: asset for change in changes for asset in change.assets})
            result = self._channel.edit([edit for change in changes for edit in change.edits])
        except Refusal as refusal:
            if len(changes) == 1:
                self._cope(changes[0], refusal)
            else:  # One bad change must not take the others with it.
                self._deliver(changes[:len(changes) // 2])
                self._deliver(changes[len(changes) // 2:])
            return
        self.save_error = result.get("saveError", "")
        edits = 0
        for change in changes:
            edits += len(change.edits)
            self._ledger.confirm(change, result["ids"][edits - 1])

    def _cope(self, change: Change, refusal: Refusal) -> None:
        is_missing = refusal.code == Code.NOT_FOUND  # Someone has removed a thing on the page.
        if not change.thing:  # It is gone, or theirs now.
            self._ledger.confirm(change, 0)
        elif is_missing and change.old:
            with suppress(Refusal):  # It may be there, and only lack what it is to use.
                self._channel.edit([removal(change.key, change.old.id)])
            self._ledger.forget(change, frozenset([change.key]))
        elif is_missing and change.uses and (
                change.key.kind != "mesh" or all(change.targets.values())):  # No material refused.
            self._ledger.forget(change, change.uses)
        else:
            self._ledger.refuse(change, f"was refused by the server: {refusal}")

    def _upload(self, assets: dict[str, Asset]) -> None:
        if not assets:
            return
        missing = self._channel.call("FindMissingAssets", {"ids": list(assets)}).get("ids", [])
        if missing:
            try:
                self._channel.persist(lambda connection: connection.call(
                    "PutAssets", self._chunks([assets[id] for id in missing])))
            finally:
                self.bytes_left = 0

    def _chunks(self, assets: list[Asset]) -> Iterator[Json]:
        self.bytes_left = sum(asset.frame_bytes for asset in assets)
        for asset in assets:
            for chunk in asset.chunks():
                data = base64.b64encode(chunk).decode()
                yield {"assetId": asset.id, "size": asset.frame_bytes, "data": data}
                self.bytes_left -= len(chunk)
