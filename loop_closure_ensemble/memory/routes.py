"""Which places the robot has driven between.

Places stored one after another have consecutive ids and form a chain. A junction joins any other two:
it is made where the robot comes onto known ground, and where it leaves it.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays import Integers

SAME_SCENE = 12  # hops within which two places may show the same things, and so are not rivals


class Edge(NamedTuple):
    """Two neighbouring places, the lower id first. `session` and `stamp` name the closure it rests on, if any."""

    first: int
    second: int
    session: int | None = None
    stamp: int | None = None


class Routes:
    def __init__(self, edges: Iterable[Edge]) -> None:
        self._chained: set[int] = set()  # places that follow the one before
        self._junctions: dict[tuple[int, int], Edge] = {}
        self._across: defaultdict[int, set[int]] = defaultdict(set)
        for edge in edges:
            self.add(edge)

    def add(self, edge: Edge) -> None:
        if edge.second == edge.first + 1 and edge.stamp is None:
            self._chained.add(edge.second)
        elif self._junctions.setdefault(edge[:2], edge) is edge:
            self._across[edge.first].add(edge.second)
            self._across[edge.second].add(edge.first)

    def forget(self, session: int, stamp: int) -> None:
        """Take out the junctions that rest on a closure."""
        for first, second, *_ in [edge for edge in self._junctions.values() if edge[2:] == (session, stamp)]:
            del self._junctions[first, second]
            self._across[first].discard(second)
            self._across[second].discard(first)

    def follows(self, place: int) -> bool:
        """Whether a place continues the chain of the one before it."""
        return place in self._chained

    def junctions(self, places: set[int]) -> Integers:
        """The junctions (j, 2) among these places, both ways round."""
        pairs = [(place, other) for place in self._across.keys() & places for other in self._across[place] & places]
        return np.array(sorted(pairs), np.int64).reshape(-1, 2)

    def around(self, place: int, hops: int) -> list[int]:
        """A place and those within so many hops of it, nearest first."""
        found, frontier = {place: None}, [place]
        for _ in range(hops):
            reached = [other for place in frontier for other in self._next_to(place) if other not in found]
            frontier = list(dict.fromkeys(reached))
            found.update(dict.fromkeys(frontier))
        return list(found)

    def _next_to(self, place: int) -> list[int]:
        along = [other for other in (place + 1, place - 1) if max(place, other) in self._chained]
        return along + sorted(self._across.get(place, ()))
