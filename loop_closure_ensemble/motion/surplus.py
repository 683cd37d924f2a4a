"""Which nodes of the network add nothing to it: the old ones on ground that has been driven often enough."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Integers, Mask, Records

QUOTA = 2  # visits to a place that keep their measurements: further ones hardly move it
MARGIN = 3  # visits kept on each side of one that is needed, so that no join rests on one closure
STRETCH = 4  # nodes whose visits are counted together: one pass does not recognise every place


@dataclass(frozen=True)
class Thinning:
    """The `nodes` and `ties` that stay, as masks. Each node's heir is itself if it stays, or else a node near it."""

    nodes: Mask
    ties: Mask
    heirs: Integers

    def node(self, old: int) -> int:
        """The new number of a node, or of the next that stays."""
        return int(self.nodes[:old].sum())

    def tie(self, old: int) -> int:
        """The new number of a tie, or of the next that stays."""
        return int(self.ties[:old].sum())

    @property
    def numbers(self) -> Integers:
        """The new number of each old node's heir."""
        return np.asarray((np.cumsum(self.nodes) - 1)[self.heirs])


def with_margin(needed: Mask) -> Mask:
    return np.asarray(np.convolve(needed, np.ones(2 * MARGIN + 1))[MARGIN:-MARGIN] > 0)


def plan(nodes: Records, ties: Records, counted: Integers, stored: int, recent: int) -> Thinning:
    """The first `stored` nodes stay, and so do the ties from `recent` on and their nodes.

    So do the places, the first passes by each, and what joins one unbroken run to another, each with its first tie
    and those `counted`, as in the stored map.
    """
    visits = ties[counted][~ties["cut"][counted]]
    places, owners = visits["first"], visits["second"]
    runs = np.cumsum(~nodes["linked"])
    needed = nodes["keyframe"] >= 0
    stretches = places // STRETCH
    arrivals = np.diff(stretches, prepend=-1) != 0
    needed[owners[_ranks(stretches[arrivals])[np.cumsum(arrivals) - 1] < QUOTA]] = True
    # The first passage from one run's places to another's may be all that joins them, so it stays whole.
    passages = np.column_stack([runs[owners], runs[np.roll(places, 1)], runs[places]])
    for visit in np.unique(passages, axis=0, return_index=True)[1].tolist():
        needed[owners[max(visit - 1, 0)] : owners[visit] + 1] = True

    stays = with_margin(needed) | ~nodes["linked"] | ~np.roll(nodes["linked"], -1)
    stays[:stored] = stays[ties["second"][recent] :] = True
    held = ties["cut"].copy()
    held[counted] = held[recent:] = True
    live = np.flatnonzero(ties["live"])
    held[live[np.unique(ties["second"][live], return_index=True)[1]]] = True

    # A node leaves what hangs on it to the place that it last recognised, or else to the last node that stays.
    heirs = np.where(stays, np.arange(len(nodes)), -1)
    heirs[owners] = np.where(stays[owners], owners, places)
    heirs = heirs[np.maximum.accumulate(np.where(heirs >= 0, np.arange(len(nodes)), 0))]
    return Thinning(stays, held & stays[ties["second"]], heirs)


def _ranks(keys: Integers) -> Integers:
    """How many times each key has come before."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks
