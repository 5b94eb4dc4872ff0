"""Moving a heart within its torso."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError
from cardiuq.geometry.surface import GeometryError, Surface, place_in_words


class Pose(NamedTuple):
    """A change of size, then roll, pitch and yaw in degrees, then a shift in mm.

    Roll turns about the septal axis, pitch about y and yaw about z, all right-handed and through
    the heart's centre.
    """

    x: float = 0
    y: float = 0
    z: float = 0
    pitch: float = 0
    yaw: float = 0
    roll: float = 0
    size: float = 1

    def __str__(self) -> str:
        values = self._asdict().items()
        return ", ".join(f"{k}={v:.4g}" for k, v in values if v != self._field_defaults[k])


AT_REST = Pose()


def rotation_about(axis: Floats, degrees: float) -> Floats:
    """The right-handed rotation about a unit vector, by Rodrigues' formula."""
    x, y, z = axis
    spin = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    angle = np.radians(degrees)
    return np.eye(3) + np.sin(angle) * spin + (1 - np.cos(angle)) * spin @ spin


@dataclass(frozen=True, eq=False)
class HeartFrame:
    """The centre (mm) and the unit long axis about which a heart turns."""

    centre: Floats
    septal_axis: Floats

    @classmethod
    def of(
        cls, heart: Surface, centre: ArrayLike | None = None, septal_axis: ArrayLike | None = None
    ) -> "HeartFrame":
        """What is not given is estimated: the surface's centroid, and its longest principal axis,
        pointing towards +z."""
        middle = np.average(heart.points, axis=0, weights=heart.node_areas)
        if septal_axis is None:
            scatter = np.cov(heart.points.T, aweights=heart.node_areas, bias=True)
            longest = np.linalg.eigh(scatter)[1][:, -1]
            septal_axis = longest if longest[2] >= 0 else -longest
        axis = _vector(septal_axis, "septal_axis")
        if not axis.any():
            raise InputError("septal_axis has no length. Give the direction from apex to base.")
        pivot = middle if centre is None else _vector(centre, "centre")
        if np.linalg.norm(pivot - middle) > heart.extent / 2:
            raise GeometryError(
                f"The centre {place_in_words(pivot)} lies outside {heart.called('heart')}, whose "
                f"middle is {place_in_words(middle)}. Give it in mm, or leave it to be estimated."
            )
        return cls(pivot, axis / np.linalg.norm(axis))

    def rotation(self, pose: Pose) -> Floats:
        _, y, z = np.eye(3)
        roll = rotation_about(self.septal_axis, pose.roll)
        return rotation_about(z, pose.yaw) @ rotation_about(y, pose.pitch) @ roll

    def move(self, points: Floats, pose: Pose) -> Floats:
        if not np.isfinite(pose).all() or pose.size <= 0:
            raise InputError(f"Cannot move the heart to {pose}. Give finite values, and size > 0.")
        turned = (points - self.centre) @ (pose.size * self.rotation(pose).T)
        return turned + (self.centre + pose[:3])


def _vector(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray_chkfinite(values, dtype=float).reshape(3)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be three finite numbers: x, y and z.") from error
