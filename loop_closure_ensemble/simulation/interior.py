"""The inside of one room or corridor: its walls, doorways, furniture, floor and ceiling, in its own frame."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from ..arrays import Bytes, Floats
from . import decor, materials
from .layout import Space
from .materials import CEILING_TEXELS, FLOOR_TEXELS, WALL_TEXELS, Shape

CEILING = 2.5
DOOR_HEIGHT = 2.1
DOOR_WIDTH = 1.4
HALF_WALL = 0.0625  # Each of two neighbouring spaces owns half of the wall between them.
CLEARANCE = 0.65  # From the route to any furniture: the robot's wander, its radius and a margin.
POSTER_SHAPE = (round(1.2 * WALL_TEXELS), round(1.7 * WALL_TEXELS))

Painter = Callable[[np.random.Generator, Shape], Bytes]


@dataclass(frozen=True)
class Face:
    """An upright rectangle, seen from one side only. `ends` (2, 2) are its left and right ends from that side."""

    ends: Floats
    bottom: float
    top: float
    texture: Bytes


class Interior:
    """Furnishes a space from its seed. A `poster` hangs on the wall that faces the entrance."""

    def __init__(self, space: Space, poster: Bytes | None = None) -> None:
        self._space, self._poster = space, poster
        self._rng = rng = np.random.default_rng(space.seed)
        self._material = materials.WALLS[rng.integers(len(materials.WALLS))]
        self._tone = int(rng.integers(150, 215))
        self._light, self._sun = rng.uniform(0.8, 1.05), rng.uniform(0, 2 * np.pi)
        near, far = HALF_WALL, space.length - HALF_WALL
        left, right = space.left - HALF_WALL, HALF_WALL - space.right
        clockwise = np.array([(near, right), (near, left), (far, left), (far, right), (near, right)])
        self._walls = [np.array(ends) for ends in itertools.pairwise(clockwise)]

        self.faces = [*self._shell(), *self._furniture()]
        size = np.array([space.length, space.left + space.right])
        floor = materials.FLOORS[rng.integers(len(materials.FLOORS))]
        self.floor = floor(rng, tuple((size * FLOOR_TEXELS).astype(int)), int(rng.integers(80, 160) * self._light))
        self.ceiling = materials.ceiling(rng, tuple((size * CEILING_TEXELS).astype(int)))

    def _face(self, ends: Floats, bottom: float, top: float, painter: Painter) -> Face:
        """A painted face, lit according to the way it points."""
        dx, dy = ends[1] - ends[0]
        rows, columns = (max(round(metres * WALL_TEXELS / 16), 1) * 16 for metres in (top - bottom, np.hypot(dx, dy)))
        light = self._light * (0.88 + 0.12 * np.cos(np.arctan2(dy, dx) - self._sun))
        texture = cv2.convertScaleAbs(painter(self._rng, (rows, columns)), alpha=light)
        return Face(ends, bottom, top, np.asarray(texture, np.uint8))

    def _bare(self, rng: np.random.Generator, shape: Shape) -> Bytes:
        return self._material(rng, shape, self._tone)

    def _decorated(self, rng: np.random.Generator, shape: Shape) -> Bytes:
        bare = self._bare(rng, shape)
        return decor.wall(rng, bare, clutter=float(rng.choice([0.15, 0.7, 0.95], p=[0.15, 0.35, 0.5])))

    def _showing(self, poster: Bytes, rng: np.random.Generator, shape: Shape) -> Bytes:
        canvas = decor.wall(rng, self._bare(rng, shape), clutter=0)
        rows, columns = POSTER_SHAPE
        left = round((self._space.left - HALF_WALL) * WALL_TEXELS) - columns // 2
        canvas[-rows - 30 : -30, left : left + columns] = poster
        return canvas

    def _shell(self) -> Iterator[Face]:
        """The four walls: behind, left, ahead and right."""
        doorways = {0: np.zeros(2), 2 - self._space.turn: self._space.exit}
        for index, ends in enumerate(self._walls):
            if index in doorways:
                yield from self._doorway(ends, doorways[index])
            else:
                poster = self._poster if index == 2 else None
                yield self._face(
                    ends, 0, CEILING, self._decorated if poster is None else partial(self._showing, poster)
                )

    def _doorway(self, ends: Floats, centre: Floats) -> Iterator[Face]:
        along, inward = _axes(ends)
        outer_left, outer_right = centre - along * DOOR_WIDTH / 2, centre + along * DOOR_WIDTH / 2
        left, right = outer_left + inward * HALF_WALL, outer_right + inward * HALF_WALL
        yield self._face(np.array([ends[0], left]), 0, CEILING, self._decorated)
        yield self._face(np.array([right, ends[1]]), 0, CEILING, self._decorated)
        yield self._face(np.array([left, right]), DOOR_HEIGHT, CEILING, self._bare)
        for jamb in ([left, outer_left], [outer_right, right]):
            yield self._face(np.array(jamb), 0, CEILING, lambda rng, shape: materials.wood(rng, shape, 90))

    def _furniture(self) -> Iterator[Face]:
        space, rng = self._space, self._rng
        # Front and sides, then the ranges of width, depth and height. All are taller than the camera is high.
        kinds: list[tuple[Painter, Painter, tuple[float, ...], tuple[float, ...]]] = [
            (decor.books, _veneer, (0.7, 0.28, 0.9), (1.5, 0.35, 2.0)),
            (decor.drawers, _veneer, (0.5, 0.3, 0.6), (1.3, 0.55, 1.3)),
            (decor.carton, decor.carton, (0.35, 0.3, 0.4), (0.7, 0.6, 0.75)),
            (self._bare, self._bare, (0.3, 0.25, CEILING), (0.45, 0.4, CEILING)),
        ]
        keep_clear = [np.linspace(start, end, 40) for start, end in itertools.pairwise(space.route)]
        if self._poster is not None:
            keep_clear += [np.linspace((space.corner, 0), (space.length, y), 10) for y in (-0.4, 0.4)]
        if space.look_alike == "corridor":
            # A cupboard just before the exit hides the room beyond, which would give the corridor away.
            wall = np.array([[-0.6, 0], [0, 0]])[:: space.turn] + space.exit - (0.75, space.turn * HALF_WALL)
            yield from self._box(_footprint(wall[0], *_axes(wall), 0.6, 0.45), 2.3, decor.drawers, decor.books)
            keep_clear.append(wall)
        path, placed = np.concatenate(keep_clear), np.empty((0, 2))
        for _ in range(round(space.length * (space.left + space.right) * rng.uniform(0.5, 0.9))):
            front, sides, least, most = kinds[rng.choice(4, p=[0.3, 0.25, 0.3, 0.15])]
            width, depth, height = rng.uniform(least, most)
            corners = self._somewhere(width, depth, against_wall=sides is _veneer)
            inside = np.all(corners >= self._walls[0][0] - 1e-6) and np.all(corners <= self._walls[2][0] + 1e-6)
            if inside and _distance(corners, path) > CLEARANCE and _distance(corners, placed) > 0.1:
                placed = np.concatenate([placed, np.linspace(corners, np.roll(corners, 1, axis=0), 8).reshape(-1, 2)])
                yield from self._box(corners, height, front, sides)

    def _somewhere(self, width: float, depth: float, against_wall: bool) -> Floats:
        rng = self._rng
        if against_wall:
            wall = self._walls[rng.integers(4)]
            return _footprint(wall[0] + rng.random() * (wall[1] - wall[0]), *_axes(wall), width, depth)
        start = rng.uniform(self._walls[0][0], self._walls[2][0])
        return _footprint(start, *_axes(np.array([start, start + rng.normal(size=2)])), width, depth)

    def _box(self, corners: Floats, height: float, front: Painter, sides: Painter) -> Iterator[Face]:
        for index in range(4):
            yield self._face(corners[[index, (index + 1) % 4]], 0, height, sides if index else front)


def _veneer(rng: np.random.Generator, shape: Shape) -> Bytes:
    return materials.wood(rng, shape, int(rng.integers(90, 170)))


def _axes(ends: Floats) -> tuple[Floats, Floats]:
    """Unit vectors along a face, and out of it towards the viewer."""
    along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
    return along, np.array([along[1], -along[0]])


def _footprint(back_left: Floats, along: Floats, out: Floats, width: float, depth: float) -> Floats:
    """A box's corners, anticlockwise from the front left."""
    return back_left + np.array([[0, depth], [width, depth], [width, 0], [0, 0]]) @ np.array([along, out])


def _distance(corners: Floats, points: Floats) -> float:
    """From a box to the nearest of the points."""
    sides = corners[[1, 3]] - corners[0]
    lengths = np.linalg.norm(sides, axis=1)
    local = (points - corners[0]) @ sides.T / lengths
    return float(np.linalg.norm(local - local.clip(0, lengths), axis=1).min(initial=np.inf))
