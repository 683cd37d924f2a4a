"""pose_node: the detector's tracks and closures in; the pose, the path and `map` to `odom` out."""

import time
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from vision_msgs.msg import Detection3D

from .. import planar
from ..arrays import Floats
from ..detection import Localisation
from ..graph import Correction, Graph
from ..slam import Estimate, PoseEstimator
from ..sources import messages
from . import outgoing, wire
from .broadcaster import Broadcaster
from .drawing import PATH_POSES, Drawing, Scene
from .inlet import SILENCE, Inlet
from .link import ToDetector
from .node import LoopClosureNode

PARKED = 0.05  # metres and radians of odometry within which a robot without frames has not moved


class PoseNode(LoopClosureNode):
    def __init__(self) -> None:
        super().__init__("pose")
        self._detector = ToDetector(self, self._on_updates)
        self._odometry = Inlet(self, "odom", [Odometry], 1, lossy=True)
        self._hints = Inlet(self, "initialpose", [PoseWithCovarianceStamped], 1, self._on_hint)
        self._poses = self.advertise(PoseWithCovarianceStamped, "loop_closure/pose", 10)
        self._retractions = self.advertise(Detection3D, "loop_closure/retracted", 100)
        self._drawing, self._scene = Drawing(self), Scene()
        self._tf = Broadcaster(self)
        self.resources.callback(self._tf.close)
        self._estimator = PoseEstimator(self.settings.pose, Graph.empty())
        self.resources.callback(lambda: self._estimator.close())
        self._state, self._hinted = Localisation.LOST, False
        self._stepped = time.monotonic()
        self._wheels: Floats | None = None
        self._base_frame = "base_link"

    def reads(self, setting: str) -> bool:
        return setting.startswith("pose.") or setting in ("ros.map_frame", "ros.publish_tf", "ros.yield_tf")

    def tick(self) -> None:
        self._detector.ask()
        self._follow_odometry()
        self._hints.fit()
        self._tf.watch()
        silent = time.monotonic() - self._stepped > SILENCE
        cause = "it has no frames or is paused" if self._detector.inlet.offered else "it is not running"
        problem = f"No news from detector_node on {self._detector.inlet.topic} for {SILENCE:g} s: {cause}."
        self.complain("detector", problem if silent else None, remind=False)
        if silent and self._scene.caption != "no frames":
            self._scene.caption = "no frames"
            self._drawing.invalidate()
        self._drawing.draw(self._tf.frame, self._estimator, self._scene)

    def status(self) -> dict[str, Any]:
        return {"state": self._scene.caption, "frame": self._tf.frame, "yielded to": self._tf.rival or "nobody"}

    def _follow_odometry(self) -> None:
        """Without frames, `map` to `odom` holds only for as long as the robot stays where it was."""
        for message in self._odometry.take()[-1:]:
            self._base_frame = message.child_frame_id or self._base_frame
            self._tf.follow(message.header.frame_id, messages.stamp_of(message))
            if time.monotonic() - self._stepped > SILENCE and self._wheels is not None:
                reading = messages.to_odometry(message)
                if reading is None or np.abs(planar.difference(reading.pose, self._wheels)).max() > PARKED:
                    self._tf.set(None)
        if min(self._odometry.silence, time.monotonic() - self._stepped) > SILENCE:
            self._tf.set(None)

    def _on_updates(self) -> None:
        for update in self._detector.updates():
            if isinstance(update, wire.Snapshot):
                self._estimator.close()
                self._estimator = PoseEstimator(self.settings.pose, update.graph, not update.lockstep, 4 * PATH_POSES)
                self._scene, self._hinted = Scene(caption=Localisation.LOST.value), False
                self._tf.set(None)
            elif isinstance(update, wire.Tiers):
                if all(map(np.array_equal, vars(update).values(), vars(self._scene.tiers).values())):
                    continue
                self._scene.tiers = update
            elif update.tracks is None:
                self._reply(update, self._estimator.finish())
            else:
                estimate = self._estimator.update(update.tracks, update.keyframe, update.closure)
                self._reply(update, estimate.correction)
                self._stepped, self._wheels = time.monotonic(), update.tracks.reported
                self._publish(update, estimate)
            self._drawing.invalidate()

    def _reply(self, step: wire.Step, correction: Correction | None) -> None:
        self._detector.reply(step, correction)
        for closure in correction.retracted if correction else ():
            self.counts["retracted"] += 1
            self._retractions.publish(outgoing.closure(closure, self._base_frame))

    def _publish(self, step: wire.Step, estimate: Estimate) -> None:
        self.counts["frames"] += 1
        state = Localisation(step.state)
        if self._state is Localisation.LOCALISED:
            self._hinted = False  # the user's word holds until the detector has had its own
        self._state = state
        placed = estimate.anchored and (state is Localisation.LOCALISED or self._hinted)
        if not self._odometry.heard:
            self._follow_odometry()
        self._tf.set(estimate.map_to_odom if placed else None)
        if placed and estimate.metric and self._poses.get_subscription_count():
            header = outgoing.header(estimate.stamp, self._tf.frame)
            pose = outgoing.uncertain_pose(estimate.pose, estimate.covariance)
            self._poses.publish(PoseWithCovarianceStamped(header=header, pose=pose))

        scene = self._scene
        shown = Localisation.LOCALISED if placed else Localisation.LOST if state is Localisation.LOCALISED else state
        # A path that is not to scale is only a sketch, and stays on show.
        scene.stamp, scene.placed = estimate.stamp, placed or not estimate.metric
        scene.caption = shown.value + ("" if estimate.metric else ", not to scale")
        if scene.placed:
            scene.pose = estimate.pose
        if step.places is not None and step.probabilities is not None:
            scene.belief = dict(zip(step.places.tolist(), step.probabilities.tolist(), strict=True))

    def _on_hint(self) -> None:
        for message in self._hints.take():
            frame, hint = message.header.frame_id.lstrip("/"), messages.to_odometry(message)
            if frame != self._tf.frame or hint is None:
                cause = f"it is in the frame '{frame}', not {self._tf.frame}" if hint else "it is not finite"
                self.get_logger().warning(f"Ignoring initialpose: {cause}.")
                continue
            # rviz's own doubt, for a sender that states none.
            self._estimator.set_pose(
                hint.pose, np.diag([0.25, 0.25, 0.07]) if hint.covariance is None else hint.covariance
            )
            self._hinted = True
