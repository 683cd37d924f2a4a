"""Decides whether odometry allows a closure, and what must give way when closures insist."""

from dataclasses import dataclass, field

import numpy as np

from .. import planar
from ..arrays import Floats
from ..graph import Closure
from . import drift
from .network import Network, Route
from .surplus import Thinning

WRONG = 5.0  # standard deviations from what is believed at which a closure is wrong
CAUTION = 2.5  # odometry is allowed this many times its usual deviation: refusing a true loop costs the whole loop
SLACK = np.diag([0.1, 0.1, 0.03]) ** 2  # what is never held against a closure
VAGUEST = 0.5  # metres; a closure gains no benefit of the doubt from a larger deviation than this
CLOSELY = 12.0  # squared standard deviations within which two true closures agree, 99 times in 100
FRESH_START = 5  # keyframes; fewer are no map of their own
GAP = 2.0  # metres without a closure that end a run of them
LEAP = 0.25  # metres of deviation in odometry's prediction, beyond which a closure was taken largely on trust
OUTLAST = 1.5  # rivals must go on for this many times as far as the closures that they overturn, and
AT_LEAST = 1.0  # for this many metres more
OUTNUMBERED = 10  # they are not even measured against this many times as many


@dataclass(frozen=True)
class Verdict:
    """`route` is odometry's way to the keyframe, if there is one. The closure stands only if the ties `dropped` go."""

    allowed: bool
    route: Route | None = None
    dropped: list[int] = field(default_factory=list)


class Gate:
    """Compares each closure with the surest route through the network from its keyframe to the robot.

    Refused closures that agree with one another are rivals to what is believed. `patience` in close accord overturn a
    cut, and a long enough run overturns the closures since the last leap. `cuts` are the ties that no closure or
    second look has yet confirmed.
    """

    def __init__(self, network: Network, patience: int) -> None:
        self._network, self._patience = network, patience
        self._leap = len(network.ties)
        self._close_run = 0
        self.cuts: list[int] = []
        self.rivals: list[Closure] = []

    @property
    def rival_travel(self) -> float:
        """Metres over which the rivals have agreed."""
        return _travel(self.rivals)

    def note_head(self) -> None:
        """Call after adding a node."""
        network = self._network
        if not network.nodes.rows[-1]["linked"]:
            ties = network.ties.rows
            if len(ties) and ties[-1]["cut"] and ties[-1]["second"] == network.head:
                self.cuts = sorted({*self.cuts, len(ties) - 1})
            else:
                self.cuts, self.rivals, self._leap = [], [], len(ties)

    def note_keyframe(self) -> bool:
        """Call after naming a keyframe. Gives up the open cuts, and says so, if most of the map now lies beyond them.

        Otherwise a robot that was switched on and then carried to its work would stay lost for good.
        """
        if not self.cuts:
            return False
        ties, stored = self._network.ties.rows, self._network.nodes.rows["keyframe"] >= 0
        since = int(stored[ties["second"][self.cuts[-1]] :].sum())
        if since < FRESH_START or 2 * since <= len(self._network.node_of):
            return False
        ties["live"][self.cuts] = False
        self.cuts, self.rivals = [], []
        return True

    def note_thinning(self, thinning: Thinning) -> None:
        """Call after thinning the network."""
        self._leap, self.cuts = thinning.tie(self._leap), [thinning.tie(cut) for cut in self.cuts]

    def judge(self, closure: Closure) -> Verdict:
        """Weigh a closure at the network's head, and remember it as a rival if it does not fit."""
        verdict = self._try(closure, [])
        if verdict.allowed:
            # Only the robot's present stretch is known to belong where the closure puts it.
            return verdict if verdict.route else Verdict(True, None, list(self.cuts))
        recent = self.rivals and (self.cuts or _travel([self.rivals[-1], closure]) < GAP)
        agrees, closely = self._agree(self.rivals[-1], closure) if recent else (False, False)
        if not agrees:
            self.rivals, self._close_run = [closure], 1
        elif closure.stamp != self.rivals[-1].stamp:
            self.rivals.append(closure)
            self._close_run = self._close_run + 1 if closely else 1
        if self.cuts and self._close_run >= self._patience:
            for cuts in (self.cuts[-1:], self.cuts):
                if (verdict := self._try(closure, cuts)).allowed:
                    return verdict
        since = range(self._leap, len(self._network.ties))
        if len(since) > OUTNUMBERED * len(self.rivals):
            return Verdict(False)
        live = self._network.ties.rows["live"]
        suspects = {tie: other for tie in since if live[tie] and (other := self._network.closure(tie))}
        if suspects and self.rival_travel > OUTLAST * _travel(list(suspects.values())) + AT_LEAST:
            return self._try(closure, list(suspects))
        return Verdict(False)

    def admit(self, closure: Closure, verdict: Verdict) -> int:
        """Add an allowed closure to the network, and return its tie."""
        self._network.ties.rows["live"][verdict.dropped] = False
        tie, route = self._network.add_closure(closure), verdict.route
        if route is None or verdict.dropped or deviation(route.covariance) > LEAP:
            self._leap = tie
        # A closure with a keyframe stored since the cut says nothing about the cut.
        if route is None or verdict.dropped:
            self.cuts = []
        else:
            crossed = [cut for cut in self.cuts if cut in route.ties]
            self.cuts = [cut for cut in self.cuts if not crossed or cut < min(crossed)]
        if not self.cuts:
            self.rivals = []
        return tie

    def _try(self, closure: Closure, without: list[int]) -> Verdict:
        tie = self._network.tie(closure)[0]
        route = self._network.route(int(tie["first"]), int(tie["second"]), without)
        fits = route is None or self._fits(tie["pose"], tie["covariance"], route.pose, route.covariance)
        return Verdict(fits, route, without)

    def _agree(self, earlier: Closure, later: Closure) -> tuple[bool, bool]:
        """Whether two closures put the robot on one path, and whether they do so as closely as true ones would."""
        route = self._network.route(self._network.node_of[later.keyframe], self._network.node_of[earlier.keyframe], [])
        if route is None:
            return False, False
        step = planar.between(earlier.odometry, later.odometry)
        then = planar.compose_uncertain(route.pose, route.covariance, earlier.pose, _capped(earlier.covariance))
        now = planar.compose_uncertain(*then, step, drift.covariance(step, later.drift - earlier.drift))
        misfit = planar.chi_square(planar.difference(later.pose, now[0]), _capped(later.covariance) + now[1])
        return self._fits(later.pose, later.covariance, *now), bool(misfit < CLOSELY)

    def _fits(self, measured: Floats, noise: Floats, expected: Floats, spread: Floats) -> bool:
        allowance = _capped(noise) + CAUTION**2 * spread + SLACK
        return bool(planar.chi_square(planar.difference(measured, expected), allowance) < WRONG**2)


def deviation(covariance: Floats) -> float:
    """A pose's standard deviation in position."""
    return float(np.sqrt(covariance[0, 0] + covariance[1, 1]))


def _capped(covariance: Floats) -> Floats:
    shrink = min(1.0, VAGUEST / deviation(covariance))
    return planar.carry(np.diag([shrink, shrink, 1.0]), covariance)


def _travel(closures: list[Closure]) -> float:
    """Metres from each closure to the next, not counting long gaps in full."""
    steps = np.diff(np.array([closure.odometry[:2] for closure in closures]).reshape(-1, 2), axis=0)
    return float(np.minimum(np.hypot(steps[:, 0], steps[:, 1]), GAP).sum())
