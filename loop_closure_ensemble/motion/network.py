"""The map's skeleton: poses along each session, and the closures that tie them together."""

import heapq
from dataclasses import dataclass

import numpy as np

from .. import planar
from ..arrays import Floats, Integers, Mask, Records
from ..graph import Closure, Graph, Keyframe, Link, Tracks
from ..kernels import kernel
from . import drift, surplus
from .table import Table

# `step` is the motion from the node before, which holds if `linked`. `keyframe` is -1 where none was stored.
# A node is `metric` if odometry brought the robot there, or if it had not yet moved.
NODE = np.dtype(
    [
        ("session", "i8"),
        ("stamp", "i8"),
        ("odometry", "f8", 3),
        ("drift", "f8"),
        ("step", "f8", 3),
        ("keyframe", "i8"),
        ("metric", "?"),
        ("linked", "?"),
    ],
    align=True,
)

# Node `second` is at `pose` in the frame of node `first`. `cost` is that measurement's equivalent drift.
# A tie is a closure, or a `cut`: odometry across a moment when the robot may have been carried off.
TIE = np.dtype(
    [
        ("first", "i8"),
        ("second", "i8"),
        ("pose", "f8", 3),
        ("covariance", "f8", (3, 3)),
        ("cost", "f8"),
        ("cut", "?"),
        ("live", "?"),
    ],
    align=True,
)

# The fields of a `Closure`, in order, in a fifth of the memory. A cut has a blank one.
CLOSURE = np.dtype(
    [
        ("session", "i8"),
        ("stamp", "i8"),
        ("odometry", "f8", 3),
        ("keyframe", "i8"),
        ("probability", "f8"),
        ("pose", "f8", 3),
        ("covariance", "f8", (3, 3)),
        ("drift", "f8"),
    ]
)

# Closures within this much drift share a node, and count as one: they see the same landmarks from the same side.
SPACING = 0.6
RECENT = 2000  # closures that are all held, so that each can be retracted
BATCH = 250  # further ones that gather before the network is thinned
LONGEST = 3.0  # drift between nodes where nothing is stored or recognised

Moment = Tracks | Keyframe


@dataclass(frozen=True)
class Route:
    """The surest way between two nodes: the last one's pose in the first's frame, and the ties crossed."""

    pose: Floats
    covariance: Floats
    ties: list[int]


class Network:
    """Nodes are in order of time, and the last is the head."""

    def __init__(self, graph: Graph) -> None:
        known = set(graph.keyframes.tolist()) if graph.closures else set()
        closures = _records([closure for closure in graph.closures if closure.keyframe in known])
        closures = closures[np.lexsort((closures["stamp"], closures["session"]))]
        moments = _moments(graph, closures)
        order = np.lexsort((moments["stamp"], moments["session"]))
        moments = moments[order]
        founds = _founders(moments)
        owners = np.empty(len(order), np.int64)
        owners[order] = np.cumsum(founds) - 1
        nodes, stored = moments[founds], len(graph.keyframes)
        self.node_of: dict[int, int] = dict(zip(graph.keyframes.tolist(), owners[:stored].tolist(), strict=True))

        nodes["step"][1:] = planar.between(nodes["odometry"][:-1], nodes["odometry"][1:])
        continues, rises = nodes["session"][1:] == nodes["session"][:-1], np.diff(nodes["drift"])
        nodes["linked"][1:] = continues & (rises < drift.CUT / 2)
        after_cuts = _follow_links(nodes, graph.links, np.flatnonzero(continues & ~nodes["linked"][1:]) + 1)
        self.nodes, self._stored = Table(nodes), len(nodes)
        self.ties = Table(np.concatenate([self._cuts(after_cuts), self._tied(closures, owners[stored:])]))
        self._closures = Table(np.concatenate([np.zeros(len(after_cuts), CLOSURE), closures]))
        self._full = len(self.ties) + RECENT + BATCH

    @property
    def is_full(self) -> bool:
        """Whether it is time to `thin`."""
        return len(self.ties) >= self._full

    @property
    def head(self) -> int:
        return len(self.nodes) - 1

    def continues(self, now: Moment) -> bool:
        """Whether `now` is in the head's session. A session that stored nothing may see its number used again."""
        if not len(self.nodes):
            return False
        head = self.nodes.rows[-1]
        onward = self.head < self._stored or (head["stamp"] <= now.stamp and head["drift"] <= now.drift)
        return bool(head["session"] == now.session and onward)

    def holds(self, now: Moment) -> bool:
        """Whether the stored graph already reached `now`, as when it is read while frames are still on their way."""
        return self.head < self._stored and self.continues(now) and bool(now.stamp <= self.nodes.rows[-1]["stamp"])

    def wants_node(self, now: Tracks, closing: bool) -> bool:
        """Whether the head is too far behind to stand for `now`, at which a loop may be `closing`."""
        if not self.continues(now):
            return True
        before = float(self.nodes.rows[-1]["drift"])
        if closing and now.drift // SPACING != before // SPACING:
            return True
        return now.drift - before > (LONGEST if now.metric else drift.CUT / 2)

    def add_node(self, now: Moment, step: Floats | None = None, apart: bool = False) -> None:
        """Make `now` the head. Unless `apart`, it is `step` from the old one; by default, as far as odometry says."""
        continues, linked = self.continues(now) and not apart, False
        if continues:
            head = self.nodes.rows[-1]
            if head["stamp"] == now.stamp:
                return
            step = planar.between(head["odometry"], now.odometry) if step is None else step
            linked = now.drift - head["drift"] < drift.CUT / 2
        metric = now.metric or now.drift == 0
        self.nodes.append(now.session, now.stamp, now.odometry, now.drift, step if continues else 0, -1, metric, linked)
        if continues and not linked:
            self._append(self._cuts(np.array([self.head])), np.zeros(1, CLOSURE))

    def name(self, keyframe: int) -> None:
        """Note that the head was stored as a keyframe."""
        self.nodes.rows["keyframe"][-1], self.node_of[keyframe] = keyframe, self.head

    def tie(self, closure: Closure) -> Records:
        """The tie (1,) between a closure's keyframe and the head, not yet added."""
        return self._tied(_records([closure]), np.array([self.head]))

    def add_closure(self, closure: Closure) -> int:
        return self._append(self.tie(closure), _records([closure]))

    def closure(self, tie: int) -> Closure | None:
        """What a tie rests on, unless it is a cut."""
        if self.ties.rows["cut"][tie]:
            return None
        return Closure(*self._closures.rows[[tie]].item())

    def thin(self, poses: Floats) -> surplus.Thinning:
        """Drop the surplus nodes and ties, and number the rest afresh, so that size follows area and not time.

        The links through dropped nodes are merged, as the nodes' `poses` have them.
        """
        nodes, ties = self.nodes.rows, self.ties.rows
        thinning = surplus.plan(nodes, ties, self.counted(), self._stored, len(ties) - RECENT)
        kept, numbers = np.flatnonzero(thinning.nodes), thinning.numbers
        gaps = np.flatnonzero(np.diff(kept) > 1)
        nodes["step"][kept[gaps + 1]] = planar.between(poses[kept[gaps]], poses[kept[gaps + 1]])
        ties["first"], ties["second"] = numbers[ties["first"]], numbers[ties["second"]]
        self.nodes.keep(thinning.nodes)
        self.ties.keep(thinning.ties)
        self._closures.keep(thinning.ties)
        self.node_of.update(zip(self.node_of, numbers[list(self.node_of.values())].tolist(), strict=True))
        self._full = len(self.ties) + BATCH
        return thinning

    def counted(self) -> Integers:
        """The live ties that count. The closures at one node err alike, so only the surest of them does."""
        nodes, ties = self.nodes.rows, self.ties.rows
        live = np.flatnonzero(ties["live"])
        live = live[np.argsort(ties["cost"][live], kind="stable")]
        # A closure with another unbroken run counts as well: it may be all that joins the two.
        runs = np.cumsum(~nodes["linked"])[ties["first"][live]]
        kinds = (ties["second"][live] * (len(nodes) + 1) + runs) * 2 + ties["cut"][live]
        return np.sort(live[np.unique(kinds, return_index=True)[1]])

    def find(self, closure: Closure) -> int | None:
        """The newest tie of a closure."""
        held, cut = self._closures.rows, self.ties.rows["cut"]
        ties = np.flatnonzero((held["stamp"] == closure.stamp) & (held["session"] == closure.session) & ~cut)
        return int(ties[-1]) if len(ties) else None

    def link_covariances(self, nodes: Integers) -> Floats:
        """The covariance of the step to each of `nodes`."""
        rows = self.nodes.rows
        return drift.covariance(rows["step"][nodes], rows["drift"][nodes] - rows["drift"][nodes - 1])

    def route(self, start: int, end: int, without: list[int]) -> Route | None:
        """None if no chain of metric links and live ties, other than those named, joins the two."""
        nodes, ties = self.nodes.rows, self.ties.rows
        usable = ties["live"].copy()
        usable[without] = False
        found, edges, forward = _search(nodes, ties, usable, start, end)
        if not found:
            return None
        is_link = edges < len(nodes)
        links, crossed = edges[is_link], edges[~is_link] - len(nodes)
        steps, noises = np.empty((len(edges), 3)), np.empty((len(edges), 3, 3))
        steps[is_link], noises[is_link] = nodes["step"][links], self.link_covariances(links)
        steps[~is_link], noises[~is_link] = ties["pose"][crossed], ties["covariance"][crossed]
        steps[~forward], noises[~forward] = planar.inverse_uncertain(steps[~forward], noises[~forward])
        poses = planar.chain(steps)
        swings = planar.lever(poses[-1] - poses[1:]) @ planar.rotation(poses[:-1, 2])
        return Route(poses[-1], planar.carry(swings, noises).sum(axis=0), crossed.tolist())

    def _append(self, ties: Records, closures: Records) -> int:
        self._closures.append(*closures[0])
        return self.ties.append(*ties[0])

    def _cuts(self, nodes: Integers) -> Records:
        return _ties(nodes - 1, nodes, self.nodes.rows["step"][nodes], self.link_covariances(nodes), cut=True)

    def _tied(self, closures: Records, owners: Integers) -> Records:
        """Carry each closure back along odometry to the node that owns it."""
        nodes = self.nodes.rows[owners]
        back = planar.between(closures["odometry"], nodes["odometry"])
        noise = drift.covariance(back, closures["drift"] - nodes["drift"])
        poses, covariances = planar.compose_uncertain(closures["pose"], closures["covariance"], back, noise)
        places = np.array([self.node_of[keyframe] for keyframe in closures["keyframe"].tolist()], np.int64)
        return _ties(places, owners, poses, covariances, cut=False)


def _records(closures: list[Closure]) -> Records:
    return np.array([tuple(vars(closure).values()) for closure in closures], CLOSURE)


def _ties(firsts: Integers, seconds: Integers, poses: Floats, covariances: Floats, cut: bool) -> Records:
    ties = np.zeros(len(firsts), TIE)
    ties["first"], ties["second"], ties["pose"], ties["covariance"] = firsts, seconds, poses, covariances
    ties["cost"], ties["cut"], ties["live"] = drift.equivalent(covariances), cut, True
    return ties


def _moments(graph: Graph, closures: Records) -> Records:
    """Every keyframe and then every closure, as `NODE` records."""
    moments = np.zeros(len(graph.keyframes) + len(closures), NODE)
    stored, closed = np.split(moments, [len(graph.keyframes)])
    stored["session"], stored["stamp"], stored["odometry"] = graph.sessions, graph.stamps, graph.odometry
    stored["drift"], stored["keyframe"], stored["metric"] = graph.drift, graph.keyframes, graph.metric
    if len(closures):
        for field in ("session", "stamp", "odometry", "drift"):
            closed[field] = closures[field]
        closed["keyframe"] = -1
        closed["metric"] = ~np.isin(closed["session"], np.setdiff1d(graph.sessions, graph.sessions[graph.metric > 0]))
    moments["metric"] |= moments["drift"] == 0
    return moments


def _follow_links(nodes: Records, links: tuple[Link, ...], after_cuts: Integers) -> Integers:
    """Put measured links in place of odometry's steps, and return those `after_cuts` that links reach without a gap.

    The pose estimator links across a cut only once it knows that the robot was not carried off.
    """
    if not links:
        return after_cuts[:0]
    sessions, starts, ends = np.array([(link.session, link.start, link.end) for link in links]).T
    spans = zip(nodes["session"][1:].tolist(), nodes["stamp"][:-1].tolist(), nodes["stamp"][1:].tolist(), strict=True)
    poses = {(link.session, link.start, link.end): link.pose for link in links}
    if measured := {node: poses[span] for node, span in enumerate(spans, 1) if span in poses}:
        nodes["step"][list(measured)] = list(measured.values())

    def bridged(before: np.void, after: np.void) -> bool:
        within = (sessions == after["session"]) & (starts >= before["stamp"]) & (ends <= after["stamp"])
        return bool((ends - starts)[within].sum() >= after["stamp"] - before["stamp"])

    return np.array([node for node in after_cuts if bridged(nodes[node - 1], nodes[node])], np.int64)


def _founders(moments: Records) -> Mask:
    """Which of the sorted `moments` get a node of their own, by the rule of `wants_node`."""
    founds = moments["keyframe"] >= 0
    founds[:1] = True
    founds[1:] |= (np.diff(moments["session"]) != 0) | (np.diff(moments["drift"] // SPACING) != 0)
    return founds


@kernel
def _search(nodes: Records, ties: Records, usable: Mask, start: int, end: int) -> tuple[bool, Integers, Mask]:
    """Dijkstra's search by drift. Gives whether there is a way, its edges, and which of them it follows forwards.

    Edge i is the link into node i, and edge len(nodes) + i is tie i.
    """
    count = len(nodes)
    # Each node's ties as a linked list of tie ends: end 2i is tie i's first node, and 2i + 1 its second.
    newest, older = np.full(count, -1), np.full(2 * len(ties), -1)
    for tie in range(len(ties)):
        if usable[tie]:
            first, second = ties[tie]["first"], ties[tie]["second"]
            older[2 * tie], newest[first] = newest[first], 2 * tie
            older[2 * tie + 1], newest[second] = newest[second], 2 * tie + 1

    # The search runs from the end, so that the way can be read off from the start.
    onward, by_edge = np.full(count, -1), np.full(count, -1)
    queue = [(0.0, end, end, -1)]
    while queue and onward[start] < 0:
        cost, node, source, edge = heapq.heappop(queue)
        if onward[node] >= 0 or not nodes[node]["metric"]:
            continue
        onward[node], by_edge[node] = source, edge
        for other in (node - 1, node + 1):
            link = max(node, other)
            if link < count and nodes[link]["linked"]:
                heapq.heappush(queue, (cost + abs(nodes[other]["drift"] - nodes[node]["drift"]), other, node, link))
        side = newest[node]
        while side >= 0:
            row = ties[side // 2]
            heapq.heappush(queue, (cost + row["cost"], row["first"] + row["second"] - node, node, count + side // 2))
            side = older[side]

    edges, forward = np.empty(count, np.int64), np.empty(count, np.bool_)
    length, node = 0, start
    while node != end and onward[node] >= 0:
        edge = edges[length] = by_edge[node]
        forward[length] = edge != node if edge < count else ties[edge - count]["first"] == node
        length, node = length + 1, onward[node]
    return onward[start] >= 0, edges[:length], forward[:length]
