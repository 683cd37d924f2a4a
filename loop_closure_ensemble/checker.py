"""Chooses the stored places that a frame is verified against."""

from dataclasses import dataclass, replace
from itertools import islice

from .belief.calibration import Evidence
from .belief.ensemble import Belief, Peak
from .belief.trail import Trail
from .features import Features
from .features.members import with_partners
from .geometry.verification import Fit, verify
from .memory.routes import SAME_SCENE, Routes
from .memory.store import Place, Store
from .settings.detector import ClosureSettings

PEAKS = 3  # of the belief that are checked, at most: the members may disagree
PROMISING = 3  # inliers that make the places beside a peak worth checking too
BESIDE = 3  # enough for both ways along a route, and one across a junction
SOUND = 30  # inliers that need no second opinion
OVERRULE = 2  # times the inliers, with which the place that looks most alike displaces the hypothesis

CLEAR_CONTRAST = 1.3  # below this a frame's words say little, and it must fit its place far better than any other
# With and without clear contrast: the hops within which two places are one scene, and the share of the hypothesis's
# inliers that makes a place beyond them its rival.
RIVALRY = {True: (SAME_SCENE, 0.6), False: (6, 0.35)}
RIVALS = 2  # that are checked, at most
TWIN_INLIERS, TWIN_CONTRAST = 20, 1.6  # make a rival whatever the share: a twin seen from aside fits far worse


@dataclass(frozen=True)
class Check:
    """A place at or beside a peak of the belief, and how the frame fits it."""

    peak: Peak
    place: Place
    fit: Fit
    evidence: Evidence

    @property
    def sound(self) -> bool:
        return self.fit.inliers >= SOUND

    @property
    def clear(self) -> bool:
        return self.peak.contrast >= CLEAR_CONTRAST


@dataclass(frozen=True)
class Checker:
    """Verifies one frame's `features` against the places that its `belief` suggests."""

    features: Features
    belief: Belief
    settings: ClosureSettings
    store: Store
    routes: Routes
    trail: Trail

    def peaks(self) -> list[Check]:
        """The likeliest peak verified, and the next ones too unless it is sound. The best comes first."""
        checks: list[Check] = []
        for peak in islice(self.belief.peaks(), PEAKS if self.settings.verify else 1):
            if checks and (checks[-1].sound or peak.posterior < self.settings.threshold):
                break
            checks.append(self._check(peak, peak.place))
        checks.sort(key=_log_odds, reverse=True)
        if checks and PROMISING <= checks[0].fit.inliers < SOUND:
            beside = [self._check(checks[0].peak, place) for place in checks[0].peak.beside[:BESIDE]]
            checks[0] = max([checks[0], *beside], key=_log_odds)
        if checks and self.settings.inliers <= checks[0].fit.inliers < SOUND:
            # A weak fit may be a look-alike beside the route, and the true place one that the belief has yet to find.
            peak = next(self.belief.lookalikes())
            if all(peak.place not in (check.peak.place, *check.peak.beside) for check in checks):
                check = self._check(peak, peak.place)
                checks.insert(0 if check.fit.inliers >= OVERRULE * checks[0].fit.inliers else len(checks), check)
        return checks

    def rivals(self, best: Check) -> list[Check]:
        """Distant places that fit about as well.

        Each is given the hypothesis's belief and history, since which of two twins those favour is chance.
        """
        if not self.settings.verify:
            return []
        hops, share = RIVALRY[best.clear]
        near = set(self.routes.around(best.peak.place, hops))
        least = min(best.peak.contrast / 2, CLEAR_CONTRAST)
        alike = (peak for peak in islice(self.belief.lookalikes(), hops) if peak.contrast > least)
        rivals = []
        for peak in islice((peak for peak in alike if peak.place not in near), RIVALS):
            check = self._check(replace(peak, posterior=best.peak.posterior), peak.place)
            twin = check.fit.inliers >= TWIN_INLIERS and peak.contrast >= TWIN_CONTRAST
            if twin or check.fit.inliers >= share * best.fit.inliers:
                evidence = replace(best.evidence, inliers=check.fit.inliers, zoom=check.fit.zoom)
                rivals.append(replace(check, evidence=evidence))
        return rivals

    def _check(self, peak: Peak, keyframe: int) -> Check:
        place, witnesses = self.store.place(keyframe), with_partners(peak.witnesses, self.belief.members)
        fit = verify(self.features, place.features, witnesses) if self.settings.verify else Fit()
        history, trust = self.trail.support(peak.place)
        return Check(peak, place, fit, Evidence(peak.posterior, fit.inliers, fit.zoom, history, trust))


def _log_odds(check: Check) -> float:
    return check.evidence.log_odds
