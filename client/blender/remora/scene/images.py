"""Textures and panoramas. An image goes as its file where it can, which spares the main thread."""

import os
from collections.abc import Callable, Generator, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from .. import assets
from ..assets import Array
from ..things import Deferred, Key, Thing, Untranslatable
from .ids import Name, find, name_of
from .sockets import ALPHA, LUMINANCE

TEXTURE_FILES = (".png", ".jpg", ".jpeg", ".webp")
PANORAMA_FILES = (".hdr", ".exr")
LINEAR_SPACES = ("Linear", "Linear Rec.709", "Non-Color", "Raw")
# A panorama that goes as texels is halved to this width. More nears the limit on an asset.
PANORAMA_WIDTH = 4096

GREY = -1  # As a channel: the luminance.


class Channel(NamedTuple):
    image: Name
    number: int


class Recipe(NamedTuple):
    """A texture's red, green, blue and alpha. None is white."""

    channels: tuple[Channel | None, ...]
    is_color: bool  # Remora decodes it as sRGB.
    unread: tuple[int, ...]  # Channels that may hold anything.
    stamps: tuple[Hashable, ...]  # Of the images.

    @property
    def images(self) -> list[Name]:
        return list(dict.fromkeys(channel.image for channel in self.channels if channel))

    @property
    def key(self) -> Key:
        return Key("texture", self.images[0].name, self)


def is_linear(image: Any) -> bool:
    return image.colorspace_settings.name in LINEAR_SPACES


def stamp_of(image: Any) -> Hashable:
    """Changes when the image is reloaded or set up anew. Blender reports only its users."""
    file = None
    if image.packed_file:
        file = image.packed_file.size
    elif image.source == "FILE":
        with suppress(OSError):
            file = os.stat(_path_of(image)).st_mtime_ns
    return (image.filepath, file, image.source, image.is_dirty, image.colorspace_settings.name,
            image.generated_type, image.generated_width, image.generated_height,
            image.generated_color[:])


def _path_of(image: Any) -> str:
    return str(os.path.normpath(bpy.path.abspath(image.filepath, library=image.library)))


def _file_of(image: Any, endings: tuple[str, ...],
             wrap: Callable[[bytes], assets.Asset]) -> Deferred | None:
    """The image's file as an asset, if that has what Blender shows."""
    if image.source != "FILE" or image.is_dirty or not image.filepath.lower().endswith(endings):
        return None
    if image.packed_file:
        data: bytes = image.packed_file.data
        return Deferred(lambda: wrap(data))
    path = _path_of(image)

    def read() -> assets.Asset:
        try:
            return wrap(Path(path).read_bytes())
        except OSError as error:
            raise Untranslatable(f"can't be read from {path}: {error.strerror}") from error

    return Deferred(read)


def _texels_of(image: Any) -> Callable[[], Array]:
    """What gives linear RGBA on any thread, in rows from the top."""
    width, height = image.size
    if not width or not height:
        raise Untranslatable("can't be loaded")
    texels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(texels.reshape(-1))
    is_encoded = not image.is_float and not is_linear(image)

    def decode() -> Array:
        rgba = np.ones((height, width, 4), np.float32)
        rgba[..., :max(texels.shape[2], 3)] = np.clip(np.nan_to_num(texels[::-1]), 0, None)
        if is_encoded:
            c = rgba[..., :3]
            c[...] = np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)
        return rgba

    return decode


def read_texture(recipe: Recipe, notes: list[str]) -> Generator[None, None, Thing]:
    first = find(bpy.data.images, recipe.images[0])
    if len(recipe.images) == 1 and is_linear(first) != recipe.is_color and all(
            # An image that stands for a number is taken to be grey.
            index in recipe.unread or channel and (
                channel.number == index or channel.number == GREY and not recipe.is_color)
            for index, channel in enumerate(recipe.channels)):
        if file := _file_of(first, TEXTURE_FILES, assets.image_file):
            return Thing({"image": file})
    sources = {}
    for name in recipe.images:
        image = find(bpy.data.images, name)
        if image.source in ("TILED", "SEQUENCE", "MOVIE"):
            notes.append("only one of its tiles or frames is sent")
        sources[name] = _texels_of(image)
        yield
    return Thing({"image": Deferred(lambda: assets.image(
        _compose(recipe, {name: decode() for name, decode in sources.items()})))})


def _compose(recipe: Recipe, images: dict[Name, Array]) -> Array:
    height, width = (max(image.shape[axis] for image in images.values()) for axis in (0, 1))
    rgba = np.full((height, width, 4), 255, np.uint8)
    for index, channel in enumerate(recipe.channels):
        if channel is None:
            continue
        image = images[channel.image]
        plane = image[..., channel.number] if channel.number != GREY else sum(
            image[..., axis] * float(LUMINANCE[axis]) for axis in range(3))
        c: Array = np.clip(plane, 0, 1)
        if recipe.is_color and index != ALPHA:
            c = np.where(c <= 0.0031308, 12.92 * c, 1.055 * c ** (1 / 2.4) - 0.055)
        rows = np.arange(height) * c.shape[0] // height
        columns = np.arange(width) * c.shape[1] // width
        rgba[..., index] = np.rint(255 * c).take(rows, 0).take(columns, 1)
    return rgba


class Panoramas:
    """Keeps the last one, so that turning or dimming the world reads no image."""

    def __init__(self) -> None:
        self._last: tuple[Name, Hashable, Deferred] | None = None

    def forget(self, image: Name) -> None:
        if self._last and self._last[0] == image:
            self._last = None

    def get(self, image: Any) -> Deferred:
        name, stamp = name_of(image), stamp_of(image)
        if not self._last or self._last[:2] != (name, stamp):
            if not (asset := _file_of(image, PANORAMA_FILES, assets.panorama_file)):
                decode = _texels_of(image)
                asset = Deferred(lambda: assets.panorama(_narrowed(decode()[..., :3])))
            self._last = name, stamp, asset
        return self._last[2]


def _narrowed(rgb: Array) -> Array:
    while max(rgb.shape[1], 2 * rgb.shape[0]) > PANORAMA_WIDTH and min(rgb.shape[:2]) > 1:
        height, width = rgb.shape[0] // 2, rgb.shape[1] // 2
        rgb = rgb[:2 * height, :2 * width].reshape(height, 2, width, 2, 3).mean(axis=(1, 3))
    return rgb
