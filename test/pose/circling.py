"""A robot on a circle whose odometry and closures are made up here."""

import numpy as np

from loop_closure_ensemble import planar
from loop_closure_ensemble.graph import LANDMARK, TRACK, Closure, Graph, Keyframe, Tracks
from loop_closure_ensemble.motion.drift import CUT
from loop_closure_ensemble.settings.pose import PoseSettings
from loop_closure_ensemble.slam import PoseEstimator

LAP, STEP, VEER = 400, 0.1, 1e-4  # frames, metres a frame, and radians a frame that odometry adds
NOISE = np.diag([0.02, 0.02, 0.005]) ** 2


def truth(spot):
    angle, radius = 2 * np.pi * spot / LAP, LAP * STEP / (2 * np.pi)
    return np.array([radius * np.sin(angle), radius * (1 - np.cos(angle)), planar.wrap(angle)])


class Robot:
    """Stands in for the detector, and keeps what a map would."""

    def __init__(self, **options):
        self.keyframes, self.spots, self.closures, self.links, self.poses, self.retracted = [], [], {}, [], {}, []
        self.session, self.stamp, self.options = -1, 0, options
        self.direction = 1
        self.switch_on(0)

    def switch_on(self, spot, session=True):
        self.estimator = PoseEstimator(PoseSettings(), self.graph(), **self.options)
        if session:
            self.session, self.spot, self.odometry, self.drift, self.lost = (
                self.session + 1,
                spot,
                np.zeros(3),
                0,
                False,
            )

    def graph(self):
        if not self.keyframes:
            return Graph.empty()
        ids, sessions, stamps, odometry, metric, drift = (
            np.array([getattr(keyframe, name) for keyframe in self.keyframes])
            for name in ("id", "session", "stamp", "odometry", "metric", "drift")
        )
        poses = np.array([self.poses.get(each, [np.nan] * 3) for each in ids])
        return Graph(ids, sessions, stamps, odometry, metric, poses, (*self.links,), (*self.closures.values(),), drift)

    def move(self):
        self.spot, self.stamp, self.drift = self.spot + self.direction, self.stamp + 10**8, self.drift + STEP
        self.odometry = planar.compose(
            self.odometry, planar.between(truth(0), truth(self.direction)) + np.array([0, 0, VEER])
        )
        pose = self.odometry
        none = np.empty(0, TRACK)
        return Tracks(self.session, self.stamp, pose, True, np.eye(4), none, self.drift, pose, pose, self.lost)

    def closure(self, mistake=0):
        """With the nearest keyframe to where the robot is, or to a look-alike place `mistake` frames ahead."""
        keyframe = int(np.abs((np.array(self.spots) - self.spot - mistake + LAP / 2) % LAP - LAP / 2).argmin())
        pose = planar.between(truth(self.spots[keyframe]), truth(self.spot + mistake))
        return Closure(self.session, self.stamp, self.odometry, keyframe, 1.0, pose, NOISE, self.drift)

    def drive(self, frames, storing=False, closing=False, mistake=0):
        for _ in range(frames):
            tracks, keyframe = self.move(), None
            closure = self.closure(mistake) if closing else None
            if storing and self.spot % 5 == 1:
                fields = self.session, 0, self.stamp, self.odometry, True, np.empty(0, LANDMARK), self.drift
                self.keyframes.append(keyframe := Keyframe(len(self.keyframes), *fields))
                self.spots.append(self.spot)
            if closure:
                self.closures[closure.stamp], self.lost = closure, False
            self.estimate = self.estimator.update(tracks, keyframe, closure)
            self.store(self.estimate.correction)
        return self

    def store(self, correction):
        if correction:
            self.poses.update(zip(correction.keyframes.tolist(), correction.poses, strict=True))
            self.links += correction.links
            self.retracted += [self.closures.pop(closure.stamp) for closure in correction.retracted]

    def finish(self):
        self.store(self.estimator.finish())
        return self

    def cut(self, jump):
        self.spot, self.drift, self.lost = self.spot + jump, self.drift + CUT, True
        return self

    @property
    def error(self):
        return np.hypot(*(self.estimate.pose - truth(self.spot))[:2])

    @property
    def map_error(self):
        return max(np.hypot(*(self.poses[n] - truth(spot))[:2]) for n, spot in enumerate(self.spots))


def judged(robot, gate, network, mistake):
    tracks = robot.move()
    if network.wants_node(tracks, closing=True):
        network.add_node(tracks)
        gate.note_head()
    closure = robot.closure(mistake)
    if (verdict := gate.judge(closure)).allowed:
        gate.admit(closure, verdict)
    return verdict.allowed
