"""Writes the Asset messages of scene.proto, and the zstd frames that they travel in."""

import base64
import hashlib
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from .things import Untranslatable

Array = npt.NDArray[Any]
# A message is kept in pieces, since joining them would hold Python's lock for long.
Pieces = list[bytes | memoryview]

MAX_ASSET_BYTES = 256 << 20  # The server's limit.
BLOCK_BYTES = 128 << 10  # The format's largest.
# The magic number; a content size of eight bytes follows; the window is one block.
FRAME_START = bytes.fromhex("28b52ffd c0 38")


class Asset:
    def __init__(self, pieces: Pieces) -> None:
        self._size = sum(map(len, pieces))
        if self._size > MAX_ASSET_BYTES:
            raise Untranslatable(f"takes more than the server's {MAX_ASSET_BYTES >> 20} MiB")
        # Views of many small assets would slow down Python's collector, which halts all threads.
        self._blocks: Pieces = [b"".join(pieces)] if self._size <= BLOCK_BYTES else [
            memoryview(piece)[start:start + BLOCK_BYTES]
            for piece in pieces for start in range(0, len(piece), BLOCK_BYTES)
        ]
        digest = hashlib.sha256()
        for block in self._blocks:
            digest.update(block)
        self.id = base64.b64encode(digest.digest()[:16]).decode()
        self.frame_bytes = len(FRAME_START) + 8 + 3 * len(self._blocks) + self._size

    def chunks(self) -> Iterator[bytes]:
        """One zstd frame of stored blocks, in chunks of less than three blocks."""
        chunk = FRAME_START + struct.pack("<Q", self._size)
        for number, block in enumerate(self._blocks, 1):
            is_last = number == len(self._blocks)
            chunk += (len(block) << 3 | is_last).to_bytes(3, "little") + block
            if is_last or len(chunk) >= BLOCK_BYTES:
                yield chunk
                chunk = b""


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _number(field: int, value: int) -> Pieces:
    return [_varint(field << 3) + _varint(value)]


def _nested(field: int, pieces: Pieces) -> Pieces:
    return [_varint(field << 3 | 2) + _varint(sum(map(len, pieces))), *pieces]


def _packed(field: int, values: Array | None, dtype: str = "<f4") -> Pieces:
    if values is None:
        return []
    return _nested(field, [np.ascontiguousarray(values, dtype).reshape(-1).view(np.uint8).data])


def _signed_varints(values: Array) -> Array:
    zigzag = ((values << 1) ^ (values >> 31)).astype(np.uint32)
    digits = np.empty((len(values), 5), np.uint8)
    needed = np.ones((len(values), 5), np.bool_)
    for place in range(5):
        digits[:, place] = zigzag & 0x7F
        zigzag >>= 7
        if place < 4:
            needed[:, place + 1] = zigzag != 0
            digits[:, place] |= needed[:, place + 1] * np.uint8(0x80)
    return np.compress(needed.reshape(-1), digits)


def geometry(indices: Array, positions: Array, normals: Array | None = None,
             uvs: Array | None = None, colors: Array | None = None) -> Asset:
    deltas = np.diff(indices.reshape(-1), prepend=0).astype(np.int32)
    return Asset(_nested(1, [
        *_packed(1, positions), *_packed(2, normals), *_packed(3, uvs), *_packed(5, colors),
        *_packed(6, _signed_varints(deltas), "u1"),
    ]))


def image_file(data: bytes) -> Asset:
    return Asset(_nested(2, _nested(3, [data])))


def image(rgba: Array) -> Asset:
    """`rgba` has bytes, in rows from the top."""
    height, width, _ = rgba.shape
    return Asset(_nested(2, [*_number(1, width), *_number(2, height), *_packed(4, rgba, "u1")]))


def placements(matrices: Array) -> Asset:
    """`matrices` are 4 by 4, and act on column vectors."""
    return Asset(_nested(3, _packed(1, matrices[:, :3].transpose(0, 2, 1))))


def panorama_file(data: bytes) -> Asset:
    return Asset(_nested(4, _nested(4, [data])))


def panorama(rgb: Array) -> Asset:
    """`rgb` has linear radiance, in rows from the top."""
    height, width, _ = rgb.shape
    return Asset(_nested(4, [*_number(1, width), *_number(2, height), *_packed(3, rgb)]))
