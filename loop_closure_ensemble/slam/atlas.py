"""Where every node of the network is, and in which frame."""

import numpy as np

from .. import planar
from ..arrays import Floats, Integers, Mask, Records
from ..graph import Graph
from ..motion.network import Network
from ..motion.surplus import Thinning
from ..motion.table import Table
from .smoother import PoseGraph

# Nodes with one `frame` are joined by links and ties; it is the first of them. `told` is the pose last handed out.
PLACE = np.dtype([("pose", "f8", 3), ("told", "f8", 3), ("frame", "i8")])
MOVED = 0.002  # metres or radians by which a keyframe must move to be worth storing again


class Atlas:
    """One row per node. The map's frame is that of the largest part of the stored graph; other parts float."""

    def __init__(self, network: Network, graph: Graph) -> None:
        self._network = network
        places = np.zeros(len(network.nodes), PLACE)
        places["told"] = np.nan
        places["told"][list(network.node_of.values())] = graph.poses
        self._places = Table(places)
        self.relabel()
        self._fill()
        self._root = int(np.bincount(places["frame"]).argmax()) if len(places) else 0

    @property
    def poses(self) -> Floats:
        return self._places.rows["pose"]

    @property
    def frames(self) -> Integers:
        return self._places.rows["frame"]

    @property
    def origin(self) -> Floats:
        """The pose that the map's frame holds fixed."""
        return np.asarray(self.poses[self._root])

    def in_map(self, node: int) -> bool:
        return bool(self.frames[node] == self.frames[self._root])

    def make_map(self, node: int) -> None:
        """From now on, the map's frame is this node's."""
        self._root = int(self.frames[node])

    def parts(self) -> Integers:
        """Each node's frame, renumbered so that the map's is 0."""
        return np.where(self.frames == self.frames[self._root : self._root + 1], 0, self.frames + 1)

    def add(self, pose: Floats, continues: bool) -> None:
        """Place the network's new head, in the frame of the node before it if it `continues` from there."""
        self._places.append(pose, np.nan, self.frames[-1] if continues else len(self._places))

    def move(self, node: int, pose: Floats) -> None:
        """Move everything in a node's frame, rigidly, so that the node is at `pose`."""
        members, shift = self.frames == self.frames[node], planar.compose(pose, planar.inverse(self.poses[node]))
        self.poses[members] = planar.compose(shift, self.poses[members])

    def join(self, tie: np.void) -> None:
        """Bring a tie's two frames together. The map's frame stays where it is."""
        first, second = int(tie["first"]), int(tie["second"])
        if self.in_map(second):
            self.move(first, planar.compose(self.poses[second], planar.inverse(tie["pose"])))
        else:
            self.move(second, planar.compose(self.poses[first], tie["pose"]))
        both = self.frames[[first, second]]
        self.frames[self.frames == both.max()] = both.min()

    def relabel(self, without: int | None = None) -> None:
        """Work out the frames again from the live ties, after some have died."""
        starts = np.flatnonzero(~self._network.nodes.rows["linked"])
        runs, ties = np.cumsum(~self._network.nodes.rows["linked"]) - 1, self._network.ties.rows
        ties = ties[ties["live"] & (np.arange(len(ties)) != without)]
        labels = starts.copy()
        for pair in np.unique(runs[ties["first"]] * len(starts) + runs[ties["second"]]).tolist():
            both = labels[list(divmod(pair, len(starts)))]
            labels[labels == both.max()] = both.min()
        self.frames[:] = labels[runs]

    def thin(self) -> tuple[Thinning, Floats]:
        """Thin the network. Also gives each old node's pose in the frame of its heir."""
        thinning = self._network.thin(self.poses)
        offsets = planar.between(self.poses[thinning.heirs], self.poses)
        self.frames[:], self._root = thinning.numbers[self.frames], thinning.node(self._root)
        self._places.keep(thinning.nodes)
        return thinning, offsets

    def pose_graph(self) -> tuple[PoseGraph, Integers]:
        """The links and then the ties that count, and those ties' indices."""
        nodes, chosen = self._network.nodes.rows, self._network.counted()
        links, ties = np.flatnonzero(nodes["linked"]), self._network.ties.rows[chosen]
        graph = PoseGraph(
            self.poses.copy(),
            np.column_stack([np.r_[links - 1, ties["first"]], np.r_[links, ties["second"]]]),
            np.concatenate([nodes["step"][links], ties["pose"]]),
            np.concatenate([self._network.link_covariances(links), ties["covariance"]]),
            np.r_[np.zeros(len(links), bool), self.is_metric(ties)],
            vetted=True,
        )
        return graph, chosen

    def is_metric(self, ties: Records) -> Mask:
        """Only metres can show a closure to be wrong; image motion is too rough to overrule one."""
        metric = self._network.nodes.rows["metric"]
        return np.asarray(metric[ties["first"]] & metric[ties["second"]])

    def news(self, first: int = 0) -> tuple[Integers, Floats]:
        """The keyframes, from node `first` on, that are new or have moved since they were last handed out."""
        places, keyframes = self._places.rows[first:], self._network.nodes.rows["keyframe"][first:]
        fresh = (keyframes >= 0) & ~(np.abs(planar.difference(places["pose"], places["told"])) < MOVED).all(axis=1)
        places["told"][fresh] = places["pose"][fresh]
        return keyframes[fresh], places["pose"][fresh]

    def _fill(self) -> None:
        """Start from the stored poses, and reckon the rest from the nearest before them in the same unbroken run."""
        nodes, told = self._network.nodes.rows, self._places.rows["told"]
        if not len(nodes):
            return
        known, index = ~np.isnan(told[:, 0]), np.arange(len(nodes))
        runs = np.cumsum(~nodes["linked"])
        before = np.maximum.accumulate(np.where(known, index, 0))
        after = np.minimum.accumulate(np.where(known, index, index[-1])[::-1])[::-1]
        source = np.where(known[before] & (runs[before] == runs), before, after)
        placed = known[source] & (runs[source] == runs)
        reckoned = planar.compose(told[source], planar.between(nodes["odometry"][source], nodes["odometry"]))
        self.poses[:] = np.where(placed[:, None], reckoned, nodes["odometry"])

        # A run that no estimator has seen goes where its first tie to an earlier run puts it.
        ties = self._network.ties.rows
        ties = ties[~placed[ties["second"]] & (runs[ties["first"]] < runs[ties["second"]])]
        for tie in ties[np.unique(runs[ties["second"]], return_index=True)[1]]:
            members, pose = runs == runs[tie["second"]], planar.compose(self.poses[tie["first"]], tie["pose"])
            self.poses[members] = planar.compose(pose, planar.between(self.poses[tie["second"]], self.poses[members]))
