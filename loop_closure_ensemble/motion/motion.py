"""The detector's metric half."""

import logging
import math
from dataclasses import replace
from typing import Protocol

import numpy as np

from .. import planar
from ..arrays import Floats, Integers, Records
from ..frame import SECOND, Calibration, Frame, Odometry
from ..graph import LANDMARK, Closure, Correction, Graph, Keyframe, Tracks
from ..settings import CameraSettings
from ..settings.pose import MotionSettings
from . import drift, image_motion, projection
from .camera import Lens, default_mount, view_mounts
from .gate import Gate, Verdict
from .network import Network
from .reckoning import NO_TRACKS, Reckoning, Stride
from .relative_pose import Sighting, heading, relative_pose
from .synchroniser import Reading
from .triangulation import inverse_depths

log = logging.getLogger(__name__)

PATIENCE = 3  # closures that must agree before the robot believes that it was carried off
OUTAGE = SECOND // 2  # without odometry for longer than this, the pose is stale
OUTAGE_DRIFT = 2000.0  # per second of that: about 0.3 m
UNSCALED = np.diag([2.0, 2.0, 0.25]) ** 2  # a closure's covariance without odometry, in steps and radians
VAGUE = (
    np.diag([2.0, 2.0, 1.5]) ** 2
)  # that of a closure without matched keypoints, or with a camera that is mismounted
NEVER = -(2**62)  # the stamp before the first frame
FEW_LANDMARKS = 20  # with fewer among the matches, the present frame's landmarks are tried instead
FURTHEST = 2.5  # metres; from further off, the robot sees the place but is not at it


class Keypoints(Protocol):
    """Pixels (n, 2) of the joined frame, and the view (n,) that each is in."""

    @property
    def points(self) -> Floats: ...

    @property
    def views(self) -> Integers: ...


class Motion:
    """Follows one session's frames. Call `advance` for each; the other methods then speak of that frame."""

    def __init__(self, settings: MotionSettings, camera: CameraSettings, session: int, graph: Graph) -> None:
        self._settings, self._camera = settings, camera
        self._given_mount, self._calibrated = default_mount(camera), False
        self._mounts = view_mounts(self._given_mount, camera.views)
        self.calibration = Calibration.from_field_of_view(1, 1, camera.field_of_view)
        self._network = Network(graph)
        self._gate = Gate(self._network, PATIENCE)
        self._verdicts: dict[int, Verdict] = {}  # on this frame's closures, by keyframe
        self._reckoning: Reckoning | None = None
        self._reading: Reading | None = None
        self._now = Tracks(session, NEVER, np.zeros(3), False, self._given_mount, NO_TRACKS)
        self._owed = self._pace = 0.0
        self._keypoints: Keypoints | None = None
        self._bearings: Floats | None = None
        self._lenses: dict[int, Lens] = {}

    @property
    def mount(self) -> Floats:
        """The first view's mount, as far as the robot's motion has calibrated it."""
        return self._now.mount

    def advance(self, frame: Frame, features: Keypoints | None, matches: Integers | None) -> Tracks:
        """Take the next frame. `matches` (m, 2) pair its keypoints with those of the last frame that had any."""
        self._adopt_camera(frame)
        self._keypoints, self._verdicts = features, {}
        if frame.odometry and np.isfinite(frame.odometry.pose).all():
            self._now = self._by_wheels(frame, frame.odometry)
        elif self._reading:
            self._now = self._without_wheels(frame.stamp, self._reading)
        else:
            self._now = self._by_images(frame.stamp, matches)
        return self._now

    def rays(self) -> Floats:
        """This frame's keypoints (n, 2) as undistorted image points, each in its own view."""
        assert self._keypoints is not None
        pixels = self._keypoints.points.astype(np.float64)
        pixels[:, 0] -= self._keypoints.views.astype(np.int64) * self.calibration.width
        return self._lens.corrected(self.calibration.normalise(pixels)).astype(np.float32)

    def landmarks(self, among: Integers | None = None) -> Records:
        """Those of the first view's keypoints, or of some of them, that can be triangulated along odometry."""
        if not self._reckoning or self._keypoints is None or self._now.wheels is None or self._reckoning.suspended:
            return np.empty(0, LANDMARK)
        first = (
            np.flatnonzero(self._keypoints.views == 0) if among is None else among[self._keypoints.views[among] == 0]
        )
        return self._reckoning.landmarks(self._keypoints.points[first].astype(np.float64), first)

    def stored(self, keyframe: Keyframe) -> None:
        """This frame is now a keyframe."""
        self._add_node(keyframe)
        self._network.name(keyframe.id)
        self._gate.note_keyframe()
        if self._reckoning:
            self._lenses[keyframe.id] = self._lens

    def measure(
        self,
        keyframe: Keyframe,
        rays: Floats,
        mount: Floats,
        pairs: Integers,
        probability: float,
        views: Integers | None = None,
    ) -> Closure | None:
        """The closure with a keyframe, or None if no short move on a floor explains the matches.

        `rays`, `mount` and `views` are the keyframe's; `pairs` (m, 2) index this frame's keypoints and then its.
        """
        now = self._now
        measurable = len(pairs) and not (self._reckoning and self._reckoning.suspended)
        fit = self._fit(keyframe, rays, mount, pairs, views) if measurable else (np.zeros(3), VAGUE)
        if fit is None:
            return None
        return Closure(now.session, now.stamp, now.odometry, keyframe.id, probability, fit[0], fit[1], now.drift)

    def allows(self, closure: Closure) -> bool:
        """Whether odometry allows a closure. Without odometry, or without a known way to its keyframe, it does."""
        if not self._now.metric or closure.keyframe not in self._network.node_of:
            return True
        if self._now.wheels is None:
            return False
        if self._network.wants_node(self._now, closing=True):
            self._add_node(self._now)
        verdict = self._verdicts[closure.keyframe] = self._gate.judge(closure)
        if not verdict.allowed and not self._gate.cuts and self._gate.rival_travel > self._settings.look_alike:
            self.lose()
        return verdict.allowed

    def closed(self, closure: Closure) -> None:
        """A closure that `allows` passed has been accepted."""
        if self._reckoning and (verdict := self._verdicts.get(closure.keyframe)):
            self._gate.admit(closure, verdict)
            if not self._gate.cuts:
                self._reckoning.forget_cut()
            if self._network.is_full:
                self._gate.note_thinning(self._network.thin(self._network.nodes.rows["odometry"]))

    def apply(self, correction: Correction) -> None:
        """Stop relying on the closures that the pose estimator has retracted."""
        for closure in correction.retracted:
            if (tie := self._network.find(closure)) is not None:
                self._network.ties.rows["live"][tie] = False

    def lose(self) -> None:
        """The robot may have been moved: from the next frame, a few closures that agree can overrule odometry."""
        self._owed = drift.CUT

    @property
    def _lens(self) -> Lens:
        return self._reckoning.window.lens if self._reckoning else Lens()

    def _fit(
        self, keyframe: Keyframe, rays: Floats, mount: Floats, pairs: Integers, views: Integers | None
    ) -> tuple[Floats, Floats] | None:
        assert self._keypoints is not None
        here, there = pairs.T
        points, seen_by = rays[there], np.zeros(len(there), np.int64) if views is None else views[there]
        if keyframe.id in self._lenses:
            # It is this very camera, which is better known now than it was then.
            points, mount = self._lens.revised(points, self._lenses[keyframe.id]), self.mount
        mounts = view_mounts(mount, 1 if views is None else int(views.max()) + 1)
        if not self._now.metric:
            assert self._bearings is not None
            turn = heading(projection.bearings(points, seen_by, mounts), self._bearings[here])
            return np.array([0, 0, turn]), UNSCALED

        # Of several cameras, the two that share the most points are used.
        cameras = self._keypoints.views[here].astype(np.int64) * len(mounts) + seen_by
        used = cameras == np.bincount(cameras).argmax()
        view, their_view = divmod(int(cameras[used][0]), len(mounts))
        then = Sighting(mounts[their_view], points[used])
        now = Sighting(view_mounts(self.mount, self._camera.views)[view], self.rays()[here[used]])
        depths = inverse_depths(keyframe.landmarks, mount[:3, 3], there[used])
        if np.isfinite(depths[:, 0]).sum() < FEW_LANDMARKS:
            # The keyframe had no parallax behind it, as at the start of a map. This frame may have.
            own = inverse_depths(self.landmarks(here[used]), self.mount[:3, 3], here[used])
            if np.isfinite(own).sum() > np.isfinite(depths).sum():
                back = relative_pose(now, own, then)
                return _if_near(back and planar.inverse_uncertain(*back))
        return _if_near(relative_pose(then, depths, now))

    def _add_node(self, now: Tracks | Keyframe) -> None:
        head = self._network.head
        self._network.add_node(now)
        if self._network.head != head:
            self._gate.note_head()

    def _adopt_camera(self, frame: Frame) -> None:
        height, width = frame.image.shape[0], frame.image.shape[1] // self._camera.views
        guess = Calibration.from_field_of_view(max(width, 1), max(height, 1), self._camera.field_of_view)
        self.calibration, calibrated = frame.calibration or guess, frame.calibration is not None
        mount = self._given_mount if frame.mount is None else frame.mount
        moved = mount is not self._given_mount and np.abs(mount - self._given_mount).max() > 1e-4
        if moved or calibrated != self._calibrated:
            self._given_mount, self._calibrated = mount, calibrated
            self._mounts, self._lenses = view_mounts(mount, self._camera.views), {}
            if self._reckoning:
                self._reckoning.remount(mount, calibrated)

    def _by_wheels(self, frame: Frame, odometry: Odometry) -> Tracks:
        last, reading = self._now, Reading.of(odometry, self._reading)
        if not self._reckoning:
            # Frames that came before the first odometry were placed in steps, not metres.
            start = reading.pose if last.stamp == NEVER else last.odometry
            self._owed += image_motion.GUESS_DRIFT if last.drift else 0.0
            self._reckoning = Reckoning(start.copy(), self._given_mount, self._calibrated, self._settings.tracks)
        elif self._reading and last.wheels is None:
            self._owed += OUTAGE_DRIFT * max(last.stamp - self._reading.stamp - OUTAGE, 0) / SECOND
        self._reading = reading
        stride = self._reckoning.advance(frame.image[:, : self.calibration.width], self.calibration, reading)
        if stride.cut:
            log.warning("The view changed though the wheels hardly moved; the robot may have been carried off")
        return self._tracks(frame.stamp, stride, self._reckoning, reading)

    def _tracks(self, stamp: int, stride: Stride, reckoning: Reckoning, reading: Reading) -> Tracks:
        added = stride.drift * self._settings.uncertainty**2 + drift.CUT * stride.cut
        total, self._owed = self._now.drift + added + self._owed, 0.0
        mount = reckoning.window.mount if stride.drift or not self._now.metric else self._now.mount
        wheels = reading.pose, reading.reported
        since = -reading.velocity * reckoning.delay
        now = Tracks(
            self._now.session, stamp, reckoning.pose, True, mount, stride.features, total, *wheels, since=since
        )
        if stride.heals:
            del self._gate.cuts[-1:]
        if (total != self._now.drift or not self._now.metric) and self._network.wants_node(now, closing=False):
            self._add_node(now)
        contested = bool(self._gate.rivals) and self._gate.rival_travel > self._settings.look_alike / 1.5
        return replace(now, lost=True) if self._gate.cuts or contested else now

    def _without_wheels(self, stamp: int, reading: Reading) -> Tracks:
        """Odometry has stopped: the pose stays, and grows stale."""
        last, stale = self._now, stamp - reading.stamp > OUTAGE
        total = last.drift + stale * OUTAGE_DRIFT * min((stamp - last.stamp) / SECOND, 1.0)
        return Tracks(last.session, stamp, last.odometry, True, last.mount, NO_TRACKS, total, lost=stale or last.lost)

    def _by_images(self, stamp: int, matches: Integers | None) -> Tracks:
        last, turn, length, added = self._now, 0.0, 0.0, 0.0
        if self._keypoints is not None:
            views, before = self._keypoints.views, self._bearings
            self._bearings = projection.bearings(self.rays(), views, self._mounts)
            if before is not None and matches is not None and len(matches) >= image_motion.LEAST_MATCHES:
                here, there = matches.T
                length, turn = image_motion.image_step(
                    before[there], self._bearings[here], views[here].astype(np.int64)
                )
                self._pace, added = length, image_motion.STEP_DRIFT * max(length, abs(turn))
            elif before is not None:
                length, added = self._pace, image_motion.GUESS_DRIFT
        x, y, angle = last.odometry.tolist()
        chord = angle + turn / 2
        pose = np.array(
            [x + length * math.cos(chord), y + length * math.sin(chord), math.remainder(angle + turn, math.tau)]
        )
        total, self._owed = last.drift + added + min(self._owed, image_motion.GUESS_DRIFT), 0.0
        return Tracks(last.session, stamp, pose, False, self._given_mount, NO_TRACKS, total)


def _if_near(fit: tuple[Floats, Floats] | None) -> tuple[Floats, Floats] | None:
    return fit if fit and math.hypot(fit[0][0], fit[0][1]) < FURTHEST else None
