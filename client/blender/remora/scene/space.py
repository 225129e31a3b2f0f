"""From Blender's units and axes to Remora's: metres with Y up, candela, lux and cd/m²."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from mathutils import Matrix

from .. import assets
from ..things import Deferred, Json

# The one factor on all light, so that lamps, emission and the world keep their balance. It is that
# of Blender's glTF exporter. A value of 1 in a picture of Cycles is this many cd/m².
LUMENS_PER_WATT = 683.0

# Axes count as square if their cosine is below this. More loses a visible shear; less takes the
# rounding of floats for one.
SHEAR_TOLERANCE = 1e-4


def to_remora(scene: Any) -> Matrix:
    units = scene.unit_settings
    metres = 1.0 if units.system == "NONE" else units.scale_length
    return Matrix(((metres, 0, 0, 0), (0, 0, metres, 0), (0, -metres, 0, 0), (0, 0, 0, 1)))


def xyz(vector: Iterable[float]) -> Json:
    return dict(zip("xyz", vector))


def rgb(color: Iterable[float], factor: float = 1.0, most: float = math.inf) -> Json:
    return {name: min(max(float(value) * factor, 0.0), most) for name, value in zip("rgb", color)}


def is_square(matrix: Matrix) -> bool:
    """Whether a translation, a rotation and a scale can give it."""
    linear = matrix.to_3x3()
    x, y, z = (axis.normalized() for axis in linear.col)
    shear = max(abs(x.dot(y)), abs(y.dot(z)), abs(z.dot(x)))
    return bool(shear < SHEAR_TOLERANCE and x.cross(y).dot(z) != 0)


def frame_of(matrix: Matrix) -> Matrix:
    """As much of the matrix as a node can hold."""
    return matrix if is_square(matrix) else Matrix.Translation(matrix.translation)


def pose(frame: Matrix) -> Json:
    translation, rotation, scale = frame.decompose()
    return {
        "translationM": xyz(translation), "rotation": dict(zip("wxyz", rotation)),
        "scale": xyz(scale),
    }


def place(matrix: Matrix) -> Json:
    """A node's values. A shear becomes its one placement."""
    frame = frame_of(matrix)
    if frame is matrix:
        return pose(frame)
    rest = np.array([matrix.to_3x3().to_4x4()])
    return {**pose(frame), "placements": Deferred(lambda: assets.placements(rest))}
