"""The graph of places: takes nodes and closures, keeps the newest node's pose right at once, and smooths the rest."""

import logging
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from .. import planar
from ..arrays import Floats
from ..graph import Closure, Correction, Graph, Link, Tracks
from ..motion import drift
from ..motion.gate import SLACK, WRONG, Gate, Verdict, deviation
from ..motion.network import RECENT, Network
from ..motion.surplus import Thinning
from .atlas import Atlas
from .background import Background
from .schedule import Schedule
from .smoother import FULL_WEIGHT, Smoothed, smooth

log = logging.getLogger(__name__)

SURPRISE = 0.1  # metres of correction, or of uncertainty resolved, that call for smoothing at once
DISPUTED = 3  # closures that agree with each other but not with the graph, before the pose is in doubt


@dataclass(frozen=True)
class _Job:
    """A smoothing under way, and the number of ties when it began."""

    result: "Future[Smoothed | None]"
    ties: int


class Backend:
    """`spread` is the covariance of the head's pose in its frame."""

    def __init__(self, graph: Graph, background: bool) -> None:
        self.network = Network(graph)
        self.atlas = Atlas(self.network, graph)
        self.spread: Floats = np.zeros((3, 3))
        self._gate = Gate(self.network, patience=1)
        self._schedule = Schedule()
        self._background = Background() if background else None
        self._job: _Job | None = None
        self._stale = False
        # Closures from this tie on have never been smoothed. Without stored poses, that is all of them.
        self._smoothed = 0 if np.isnan(graph.poses).any() else len(self.network.ties)
        if graph.closures or (graph.links and np.isnan(graph.poses).any()):
            self._schedule.note(urgent=self._smoothed == 0)
        self._disputed: dict[int, int] = {}
        self._links: list[Link] = []
        self._retracted: list[Closure] = []
        self._changed: int | None = 0 if np.isnan(graph.poses).any() else None

    @property
    def in_doubt(self) -> bool:
        return len(self._disputed) >= DISPUTED

    @property
    def has_cuts(self) -> bool:
        """Whether the robot may have been carried off since it last knew where it was."""
        return bool(self._gate.cuts)

    def add_node(self, now: Tracks, step: Floats | None, start: Floats) -> None:
        """Add a node that is `step` from the head, or begin a new frame at `start` if there is no step."""
        network, before = self.network, self.network.head
        network.add_node(now, step, apart=step is None)
        if network.head == before:
            return
        if step is None:
            self.atlas.add(start, continues=False)
            self.spread = np.zeros((3, 3))
            self._retract_disputed()
        else:
            noise = drift.covariance(step, now.drift - network.nodes.rows[before]["drift"])
            pose, self.spread = planar.compose_uncertain(self.atlas.poses[before], self.spread, step, noise)
            self.atlas.add(pose, continues=True)
            if network.nodes.rows[-1]["linked"]:
                self._link(network.head)
        self._gate.note_head()

    def name(self, keyframe: int) -> None:
        self.network.name(keyframe)
        if self._gate.note_keyframe():
            self.atlas.relabel()
            self.atlas.make_map(self.network.head)
            self.spread, self._stale = np.zeros((3, 3)), True
        self._touch(self.network.head)

    def confirm_cuts(self) -> None:
        """The robot was not carried off after all."""
        cuts, self._gate.cuts = self._gate.cuts, []
        self._link_cuts(cuts)

    def add_closure(self, closure: Closure) -> None:
        """Take a closure at the head. One that contradicts the graph waits to see whether others bear it out."""
        network, cuts = self.network, self._gate.cuts
        verdict = self._gate.judge(closure) if network.nodes.rows[-1]["metric"] else Verdict(True)
        if not verdict.allowed:
            tie = self._disputed[closure.stamp] = network.add_closure(closure)
            network.ties.rows["live"][tie] = False
            return
        rivals = self._gate.rivals
        tie = self._gate.admit(closure, verdict)
        self._link_cuts([cut for cut in cuts if cut not in self._gate.cuts])
        if verdict.dropped:
            self._stale = True
            self._retract(verdict.dropped)
            self.atlas.relabel(without=tie)
            vindicated = [self._disputed.pop(rival.stamp) for rival in rivals if rival.stamp in self._disputed]
            network.ties.rows["live"][vindicated] = True
        self._retract_disputed()
        self._schedule.note(urgent=self._correct_head(network.ties.rows[tie], verdict))
        if verdict.dropped:
            self.atlas.relabel()

    def move(self, pose: Floats, covariance: Floats) -> None:
        """Put the head, and all that is in its frame, somewhere else."""
        self.atlas.move(self.network.head, pose)
        self.spread, self._stale = covariance, True
        self._touch(0)

    def work(self) -> None:
        """Call once a frame: begins smoothing if it is due, and takes in any that has ended."""
        self._schedule.earn(len(self.network.nodes))
        if not self._job and self._schedule.is_due(len(self.network.nodes)):
            self._begin()
        if self._job and self._job.result.done():
            self._end(self._job)

    @property
    def is_full(self) -> bool:
        """Whether it is time to `thin`. What would go must have been smoothed, and nothing may be undecided."""
        smoothed = self._smoothed > len(self.network.ties) - RECENT
        return self.network.is_full and smoothed and not (self._job or self._disputed)

    def thin(self) -> tuple[Thinning, Floats]:
        """As `Atlas.thin`."""
        thinning, offsets = self.atlas.thin()
        self._gate.note_thinning(thinning)
        self._smoothed = thinning.tie(self._smoothed)
        self._changed = self._changed and thinning.node(self._changed)
        return thinning, offsets

    def finish(self) -> None:
        """Smooth until nothing is left to smooth."""
        self._retract_disputed()
        if self._job:
            self._end(self._job)
        for _ in range(3):  # a retraction calls for another pass
            if self._schedule.waiting:
                self._end(self._begin())

    def close(self) -> None:
        if self._background:
            self._background.close()
        self._background = self._job = None

    def correction(self) -> Correction | None:
        """What has changed since the last call."""
        if self._changed is None and not self._links and not self._retracted:
            return None
        first = len(self.network.nodes) if self._changed is None else self._changed
        correction = Correction(*self.atlas.news(first), tuple(self._links), tuple(self._retracted))
        self._changed, self._links, self._retracted = None, [], []
        return correction if len(correction.keyframes) or correction.links or correction.retracted else None

    def _correct_head(self, tie: np.void, verdict: Verdict) -> bool:
        """Move the head towards where a closure puts it, and say whether the rest of the graph is now far out."""
        atlas, target = self.atlas, self.atlas.poses[tie["first"]]
        measured, noise = planar.compose_uncertain(target, np.zeros((3, 3)), tie["pose"], tie["covariance"])
        if atlas.frames[tie["first"]] != atlas.frames[-1]:
            if not atlas.in_map(-1):
                # Until smoothing says better, the map is as sure here as a straight drive from its origin would be.
                way = planar.between(atlas.origin, measured)
                reach = drift.covariance(way, float(np.hypot(way[0], way[1])))
                self.spread = noise + planar.carry(planar.rotation(atlas.origin[2]), reach)
            atlas.join(tie)
            self._stale = True
            self._touch(0)
            return True
        expected = planar.carry(planar.rotation(target[2]), verdict.route.covariance) if verdict.route else noise
        innovation = planar.difference(measured, atlas.poses[-1])
        # A route that already ends in a closure at this node has heard what this one has to say.
        repeated = verdict.route and verdict.route.ties[-1:] and self._second(verdict.route.ties[-1]) == tie["second"]
        if not repeated:
            atlas.poses[-1] += expected @ np.linalg.solve(expected + noise, innovation)
            self._touch(self.network.head)
        surprise = np.hypot(innovation[0], innovation[1]) > max(SURPRISE, 3 * deviation(noise))
        return bool(verdict.dropped or surprise or deviation(expected) > max(SURPRISE, 3 * deviation(noise)))

    def _second(self, tie: int) -> int:
        return int(self.network.ties.rows["second"][tie])

    def _begin(self) -> _Job:
        graph, ties = self.atlas.pose_graph()
        fresh = np.r_[np.zeros(len(graph.ends) - len(ties), bool), ties >= self._smoothed]
        fresh &= planar.chi_square(graph.errors(), graph.covariances) > FULL_WEIGHT
        task = graph, np.unique(self.atlas.frames), fresh
        if self._background:
            result = self._background.submit(*task)
        else:
            result = Future()
            result.set_result(smooth(*task))
        self._schedule.spend(len(graph.poses))
        self._job, self._stale = _Job(result, len(self.network.ties)), False
        return self._job

    def _end(self, job: _Job) -> None:
        smoothed, self._job = job.result.result(), None
        if smoothed is None or self._stale:
            self._schedule.note(urgent=smoothed is not None)
            return
        self._smoothed = job.ties
        self._adopt(smoothed)
        poses, ties = self.atlas.poses, self.network.ties.rows[: job.ties]
        errors = planar.difference(planar.between(poses[ties["first"]], poses[ties["second"]]), ties["pose"])
        wrong = planar.chi_square(errors, ties["covariance"] + SLACK) > WRONG**2
        wrong &= ties["live"] & self.atlas.is_metric(ties)
        if wrong.any():
            self._retract(np.flatnonzero(wrong).tolist())
            self.atlas.relabel()
            self._schedule.note(urgent=True)

    def _adopt(self, smoothed: Smoothed) -> None:
        """Take the smoothed poses. The nodes added meanwhile follow on from the last of them."""
        poses, frames, count = self.atlas.poses, self.atlas.frames, len(smoothed.poses)
        poses[:count] = smoothed.poses
        later = count + np.flatnonzero(np.cumprod(frames[count:] == frames[count - 1]))
        spread = self.spread if smoothed.covariance is None else smoothed.covariance
        for node, noise in zip(later, self.network.link_covariances(later), strict=True):
            step = self.network.nodes.rows["step"][node]
            poses[node], spread = planar.compose_uncertain(poses[node - 1], spread, step, noise)
        if frames[-1] == frames[count - 1]:
            self.spread = spread
        self._touch(0)

    def _retract(self, ties: list[int]) -> None:
        self.network.ties.rows["live"][ties] = False
        closures = [closure for tie in ties if (closure := self.network.closure(tie))]
        if closures:
            log.warning("Retracted %d closure(s) that the rest of the graph contradicts", len(closures))
        self._retracted += closures

    def _retract_disputed(self) -> None:
        if self._disputed:
            self._retract(list(self._disputed.values()))
            self._disputed = {}

    def _link_cuts(self, cuts: list[int]) -> None:
        for cut in cuts:
            if self.network.ties.rows["live"][cut]:
                self._link(self._second(cut))

    def _link(self, node: int) -> None:
        before, after = self.network.nodes.rows[node - 1 : node + 1]
        noise = self.network.link_covariances(np.array([node]))[0]
        span = int(after["session"]), int(before["stamp"]), int(after["stamp"])
        self._links.append(Link(*span, after["step"].copy(), noise))

    def _touch(self, node: int) -> None:
        self._changed = node if self._changed is None else min(node, self._changed)
