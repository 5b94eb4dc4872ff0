"""The phantom's shapes, in mm: x to the left, y to the back and z up.

The heart is drawn in its own frame: u from the right ventricle to the left, and w from the apex
to the base.
"""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial import Delaunay, KDTree

from cardiuq.core.arrays import Floats, Integers
from cardiuq.geometry.shapes import join, loft
from cardiuq.geometry.surface import Surface

Coordinates = tuple[Floats, Floats, Floats]

CENTRE = np.array([25.0, -32.0, 10.0])
SEPTAL_AXIS = np.array([-0.62, 0.45, 0.64]) / np.linalg.norm([-0.62, 0.45, 0.64])
_EPICARDIUM = (48.0, 40.0, 70.0)  # semi-axes
_BASE, _PIVOT = 18.0, -15.0  # w of the valve plane, and of the centre
_CLEARANCE = 82.0  # between the heart's centre and the lungs


def _profile(*rows: tuple[float, ...]) -> PchipInterpolator:
    return PchipInterpolator(np.linspace(0, 1, len(rows)), np.transpose(rows), axis=1)


# Height, half-width and half-depth, from the hips to the neck.
_TRUNK = _profile(
    (-270, 0, 0), (-270, 110, 75), (-265, 145, 100), (-245, 158, 110), (-165, 147, 108),
    (-60, 165, 122), (50, 178, 126), (135, 190, 112), (182, 190, 90), (210, 152, 72),
    (230, 85, 62), (250, 62, 58), (270, 57, 55), (276, 38, 37), (276, 0, 0),
)  # fmt: skip
# Height, size, and distance from the midline, from the diaphragm to the apex.
_LUNG = _profile(
    (-62, 0, 86), (-72, 0.55, 86), (-68, 0.9, 86), (-35, 1, 87), (40, 1, 88), (110, 0.82, 82),
    (155, 0.55, 73), (176, 0.28, 68), (181, 0, 66),
)  # fmt: skip


def _skin(level: Floats, angle: Floats) -> Coordinates:
    z, width, depth = _TRUNK(level)
    radius = (abs(np.cos(angle)) ** 2.6 + abs(np.sin(angle)) ** 2.6) ** (-1 / 2.6)
    return width * radius * np.cos(angle), depth * radius * np.sin(angle), z


def skin(spacing: float) -> Surface:
    return loft(_skin, spacing)[0]


def on_skin(height: Floats, azimuth: Floats) -> Floats:
    """Points at heights in mm, and at azimuths in degrees from the front towards the left."""
    levels = np.linspace(0.1, 0.9, 400)
    level = np.interp(height, _TRUNK(levels)[0], levels)
    return np.stack(np.broadcast_arrays(*_skin(level, np.radians(azimuth - 90))), axis=-1)


def lungs(spacing: float) -> Surface:
    return join([_lung(side, spacing) for side in (1, -1)])


def _lung(side: int, spacing: float) -> Surface:
    away = np.array([88 * side, 20]) - CENTRE[:2]
    away /= np.linalg.norm(away)

    def shape(level: Floats, angle: Floats) -> Coordinates:
        z, size, offset = _LUNG(level)
        x = side * offset + 56 * size * np.cos(angle) - CENTRE[0]
        y = 20 + 72 * size * np.sin(angle) - CENTRE[1]
        # The cardiac impression: what lies within a paraboloid around the heart is pressed out.
        along = x * away[0] + y * away[1]
        floor = _CLEARANCE - (x**2 + y**2 - along**2 + (z - CENTRE[2]) ** 2) / (2 * _CLEARANCE)
        push = 8 * np.logaddexp(0, (floor - along) / 8)
        return x + push * away[0] + CENTRE[0], y + push * away[1] + CENTRE[1], z

    return loft(shape, spacing)[0]


def in_body(points: Floats) -> Floats:
    """From the heart's own frame to the body's."""
    leftwards = np.array([0.7, 0.7, 0.1])
    leftwards -= leftwards @ SEPTAL_AXIS * SEPTAL_AXIS
    leftwards /= np.linalg.norm(leftwards)
    axes = np.array([leftwards, np.cross(SEPTAL_AXIS, leftwards), SEPTAL_AXIS])
    return (points - np.array([0, 0, _PIVOT])) @ axes + CENTRE


def _cup(level: Floats, depth: float) -> tuple[Floats, Floats]:
    """The relative radius and the w of an ellipsoid, from its tip to the valve plane."""
    polar = level * np.arccos(-_BASE / depth)
    return np.sin(polar), -depth * np.cos(polar)


def epicardium(level: Floats, angle: Floats) -> Coordinates:
    radius, w = _cup(level, _EPICARDIUM[2])
    return _EPICARDIUM[0] * radius * np.cos(angle), _EPICARDIUM[1] * radius * np.sin(angle), w


def _left_cavity(level: Floats, angle: Floats) -> Coordinates:
    radius, w = _cup(level, 59)
    return radius * (14 + 23 * np.cos(angle)), radius * 25 * np.sin(angle), w


def _right_cavity(level: Floats, angle: Floats) -> Coordinates:
    """A disc, bent into a crescent around the septum."""
    radius, w = _cup(level, 50)
    across, along = radius * np.cos(angle), radius * np.sin(angle)
    reach = (0.65 + 0.14 * along**2 + 0.23 * across) * np.sqrt(1 - (w / _EPICARDIUM[2]) ** 2)
    turn = np.pi + 1.1 * along
    return _EPICARDIUM[0] * reach * np.cos(turn), _EPICARDIUM[1] * reach * np.sin(turn), w


def envelope(spacing: float) -> Surface:
    """A sock just outside the epicardium, closed by a low dome over the valves."""

    def shape(level: Floats, angle: Floats) -> Coordinates:
        u, v, w = epicardium(np.minimum(level / 0.7, 1), angle)
        dome = np.clip((level - 0.7) / 0.3, 0, 1) * np.pi / 2
        return 1.025 * u * np.cos(dome), 1.03 * v * np.cos(dome), 1.02 * w + 9 * np.sin(dome)

    surface = loft(shape, spacing)[0]
    return surface.moved(in_body(surface.points))


def ventricles(spacing: float) -> tuple[Surface, Integers]:
    """The muscle's surface, and for each node: 0 outside, 1 in the left cavity, 2 in the right."""
    cups, rims = zip(
        *(loft(s, spacing) for s in (epicardium, _left_cavity, _right_cavity)), strict=True
    )
    walls = join(cups)
    side = np.repeat([0, 1, 2], [len(cup.points) for cup in cups])
    rim = np.concatenate([nodes + np.argmax(side == i) for i, nodes in enumerate(rims)])
    inward = side[walls.triangles[:, :1]] > 0
    seeds = _seeds([cup.points[nodes, :2] for cup, nodes in zip(cups, rims, strict=True)], spacing)
    points = np.vstack([walls.points, np.column_stack([seeds, np.full(len(seeds), _BASE)])])
    side = np.concatenate([side, np.zeros(len(seeds), int)])

    plane = np.concatenate([rim, np.arange(len(walls.points), len(points))])
    base = plane[Delaunay(points[plane, :2]).simplices]
    # Rims and triangles run anticlockwise, so a triangle over a cavity follows its rim's order.
    in_order = (np.diff(base, append=base[:, :1]) > 0).sum(axis=1) == 2
    over_cavity = in_order & (side[base] == side[base[:, :1]]).all(axis=1) & (side[base[:, 0]] > 0)
    triangles = [np.where(inward, walls.triangles[:, ::-1], walls.triangles), base[~over_cavity]]
    return Surface(in_body(points), np.vstack(triangles), "mm"), side


def _seeds(rims: list[Floats], spacing: float) -> Floats:
    """Points of a triangular grid that lie on the muscle of the valve plane, clear of its rims."""
    steps = np.arange(-70 // spacing, 70 // spacing)
    row, column = (index.ravel() for index in np.meshgrid(steps, steps))
    grid = spacing * np.column_stack([column + row % 2 / 2, row * 0.75**0.5])
    grid = grid[KDTree(np.vstack(rims)).query(grid)[0] > 0.75 * spacing]
    turns = []
    for rim in rims:
        spokes = (rim - grid[:, None]) @ [1, 1j]
        turns.append(np.angle(np.roll(spokes, -1, axis=1) / spokes).sum(axis=1) > np.pi)
    return grid[turns[0] & ~turns[1] & ~turns[2]]
