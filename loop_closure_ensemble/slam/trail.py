"""The robot's path and the landmarks it passed, each held relative to a node so that it moves with the graph."""

import numpy as np

from .. import planar
from ..arrays import Floats, Integers, Records
from ..motion.table import Table

STEP = np.dtype([("stamp", "i8"), ("node", "i8"), ("offset", "f8", 3), ("odometry", "f8", 3)])
POINT = np.dtype([("node", "i8"), ("position", "f4", 3)])


class Trail:
    """Holds at most `most` steps: the latest, and every first, second, fourth or so on before it."""

    def __init__(self, most: int) -> None:
        self._most, self._spacing, self._count = most, 1, 0
        self._steps, self._points = Table(np.empty(0, STEP)), Table(np.empty(0, POINT))

    def add_step(self, stamp: int, node: int, offset: Floats, odometry: Floats) -> None:
        steps = self._steps
        if len(steps) >= self._most and (self._count - 1) % self._spacing == 0:
            steps.keep((np.arange(len(steps)) % 2 == 0) | (np.arange(len(steps)) == len(steps) - 1))
            self._spacing *= 2
        if (self._count - 1) % self._spacing:  # the last step was held only as the latest
            steps.rows[-1] = stamp, node, offset, odometry
        else:
            steps.append(stamp, node, offset, odometry)
        self._count += 1

    def add_points(self, node: int, positions: Floats) -> None:
        for position in positions:
            self._points.append(node, position)

    def bequeath(self, heirs: Integers, offsets: Floats) -> None:
        """Hang everything on its node's heir, in whose frame that node is at its offset."""
        steps, points = self._steps.rows, self._points.rows
        steps["offset"] = planar.compose(offsets[steps["node"]], steps["offset"])
        steps["node"] = heirs[steps["node"]]
        points["node"] = heirs[points["node"]]  # these hang on keyframes, which stay

    def path(self, nodes: Floats, limit: int | None) -> tuple[Integers, Floats]:
        """Stamps and poses, given the poses of the `nodes`."""
        steps = self._thinned(limit)
        return steps["stamp"].copy(), planar.compose(nodes[steps["node"]], steps["offset"])

    def odometry(self, limit: int | None) -> tuple[Integers, Floats]:
        steps = self._thinned(limit)
        return steps["stamp"].copy(), steps["odometry"].copy()

    def points(self, nodes: Floats) -> Floats:
        return planar.place(nodes[self._points.rows["node"]], self._points.rows["position"])

    def _thinned(self, limit: int | None) -> Records:
        """At most `limit` steps, evenly spaced, with the first and the last among them."""
        steps = self._steps.rows
        if limit is None or len(steps) <= limit:
            return steps
        return steps[np.linspace(len(steps) - 1, 0, limit).round().astype(int)[::-1]]
