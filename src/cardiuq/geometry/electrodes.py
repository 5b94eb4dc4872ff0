"""Where on a surface the potential is measured."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from cardiuq.core.arrays import Booleans, Floats
from cardiuq.core.errors import listing, unknown_name
from cardiuq.geometry.pose import rotation_about
from cardiuq.geometry.projection import project
from cardiuq.geometry.surface import GeometryError, Surface, as_nodes, as_points

ElectrodeSpec = ArrayLike | Mapping[Any, ArrayLike] | None

_FURTHEST = 0.15  # of the surface's extent


@dataclass(frozen=True, eq=False)
class Electrodes:
    """Named points on a surface."""

    names: NDArray[Any]
    positions: Floats
    distances: Floats
    """How far each was moved to lie on the surface, in mm."""
    weights: sparse.csr_array
    """Interpolates from the surface's nodes to the electrodes."""
    good: Booleans

    @classmethod
    def on(
        cls, surface: Surface, spec: ElectrodeSpec = None, bad: Iterable[object] = ()
    ) -> "Electrodes":
        """Electrodes at node numbers, at positions in mm, or at either of those by name.

        Unnamed electrodes are numbered from 0 in the order given. By default every node that
        belongs to a triangle is an electrode, named by its number. `bad` lists names.
        """
        places: Any = list(spec.values()) if isinstance(spec, Mapping) else spec
        weights, distances = _locate(surface, surface.used if places is None else places)
        if isinstance(spec, Mapping):
            names = np.array(list(spec))
        else:
            names = surface.used if spec is None else np.arange(len(distances))
        electrodes = cls(
            names, weights @ surface.points, distances, weights, np.ones(len(names), bool)
        )
        electrodes._check_distances(surface)
        for name in bad if isinstance(bad, Iterable) and not isinstance(bad, str) else [bad]:
            electrodes.good[electrodes.index(name)] = False
        if not electrodes.good.any():
            raise GeometryError("Every electrode is marked bad. Leave at least one.")
        return electrodes

    def __len__(self) -> int:
        return len(self.names)

    def index(self, name: object) -> int:
        """The row of an electrode, whatever the case of its name."""
        names = [str(each).lower() for each in self.names]
        if isinstance(name, float) and name.is_integer():  # as MAT files store numbers
            name = int(name)
        if str(name).lower() not in names:
            raise unknown_name("electrode", name, self.names)
        return names.index(str(name).lower())

    @property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if self.distances.max() >= 0.05:
            notes.append(
                f"The electrodes were projected onto the torso, by {np.median(self.distances):.1f} "
                f"mm in the median and {self.distances.max():.1f} mm at most "
                f"(electrode {self.names[self.distances.argmax()]})."
            )
        if not self.good.all():
            notes.append(f"Bad leads were left out: {listing(self.names[~self.good])}.")
        return tuple(notes)

    def displaced(self, surface: Surface, rise: float, turn: float) -> "Electrodes":
        """Slid over the surface: `rise` mm along z, and `turn` degrees about its vertical axis."""
        centre = np.average(surface.points, axis=0, weights=surface.node_areas)
        turned = (self.positions - centre) @ rotation_about(np.eye(3)[2], turn).T
        weights, distances = project(surface, turned + centre + [0, 0, rise])
        return replace(
            self, positions=weights @ surface.points, distances=distances, weights=weights
        )

    def _check_distances(self, surface: Surface) -> None:
        far = self.distances > _FURTHEST * surface.extent
        span = np.linalg.norm(np.ptp(self.positions, axis=0))
        if len(self) > 2 and np.median(self.distances) > span:
            far[:] = True
        if far.any():
            raise GeometryError(
                f"The electrodes {listing(self.names[far], 8)} lie up to "
                f"{self.distances.max():.3g} mm from {surface.called('torso')}. Give their "
                "positions in the units mm, and in the torso's frame.",
                self.positions[self.distances.argmax()],
            )


def _locate(surface: Surface, places: ArrayLike) -> tuple[sparse.csr_array, Floats]:
    try:
        array = np.asarray(places)
        array = np.flatnonzero(array) if array.dtype == bool else array.astype(float)
    except (TypeError, ValueError) as error:
        raise GeometryError(
            "Give all electrodes as node numbers, or all as positions (x, y, z) in mm."
        ) from error
    if not array.size:
        raise GeometryError("There are no electrodes. Give some, or None for every node.")
    if array.ndim > 1 and (array.shape[-1] == 3 or 1 not in array.shape):
        surface.require_units("torso")
        return project(surface, as_points(array, "electrode positions"))
    nodes = as_nodes(array.ravel(), len(surface.points), "electrodes")
    weights = sparse.eye_array(len(surface.points), format="csr")[nodes]
    if np.isin(nodes, surface.used).all():
        return weights, np.zeros(len(nodes))
    weights, distances = project(surface, surface.points[nodes])
    stray = nodes[distances > 1e-6 * surface.extent]
    if stray.size:
        raise GeometryError(
            f"The electrodes at nodes {listing(stray)} are on no triangle of "
            f"{surface.called('torso')}. Give them by position, and they will be projected."
        )
    return weights, distances
