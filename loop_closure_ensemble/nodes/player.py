"""player: replays a folder, video, bag or simulated tour in lockstep, so that no frame is dropped."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nav_msgs.msg
from rclpy.qos import ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Empty
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Classification

from ..errors import InputError, SettingsError
from ..frame import SECOND, Frame, Odometry
from ..motion import Synchroniser
from ..sources import messages, open_source
from ..sources.bag_writer import BASE_FRAME, CAMERA_FRAME, ODOM_FRAME
from . import names, outgoing
from .inlet import SILENCE, Inlet
from .node import LoopClosureNode
from .qos import latched

SETTLE = 0.3  # seconds for a topic's first message to arrive, so that what follows on others cannot overtake it
MAX_GAP = 5.0  # seconds; a longer pause in the recording is cut short


class _Interrupted(Exception):
    """Ctrl-C."""


class Player(LoopClosureNode):
    def __init__(self) -> None:
        super().__init__("player")
        options, views = self.settings.ros.player, self.settings.camera.views
        if not options.source:
            raise SettingsError("set player.source to a folder of images, a video, a bag or tour:SEED")
        calibration = Path(options.calibration).expanduser() if options.calibration else None
        path = Path(options.source).expanduser()
        self._source = open_source(
            path, views, options.topic or None, calibration, options.rate or None, options.odom_topic or None
        )
        if (found := self._source.views) != views:
            raise InputError(f"{path} has {found} views side by side: launch with views:={found} (camera.views)")
        self.advertise(Empty, names.LOCKSTEP, 1)
        self._clocks = self.advertise(Clock, "/clock", 1) if self.get_parameter("use_sim_time").value else None
        self._static = self.advertise(TFMessage, "tf_static", latched())
        self._odometry = self.advertise(nav_msgs.msg.Odometry, "odom", 500)
        self._info = self.advertise(CameraInfo, "camera_info", 10)
        self._images = self.advertise(Image, "image", 4)
        self._answers = Inlet(self, names.PROBABILITIES, [Classification], 100, self._on_answers)
        self._finish = self.create_client(Trigger, names.FINISH)
        self._mounted = self._driven = False
        self._sent = 0
        self._due, self._stamp = 0.0, 0

    def reads(self, setting: str) -> bool:
        return setting.startswith("ros.player.") or setting in ("camera.views", "motion.odometry_wait")

    def status(self) -> dict[str, Any]:
        return {"of": self._source.frames}

    def spin(self) -> None:
        try:
            self._play()
        except _Interrupted:
            self.get_logger().info(f"Stopped after {self.counts['frames']} frames.")

    def _play(self) -> None:
        self._wait(self._images.get_subscription_count, f"camera_node to subscribe to {self._images.topic_name}")
        self._wait(self._finish.service_is_ready, "detector_node to start")
        self._wait(self._is_odometry_heard, f"detector_node to subscribe to {self._odometry.topic_name}")
        self._sleep(SETTLE)
        # The detector holds a frame until odometry passes it. A twin of its synchroniser says which are due.
        twin, due = Synchroniser(self.settings.motion), 0
        for event in self._source:
            self._pace(event.stamp)
            self._wait_for_answers(due)  # only now, so that reading the source overlaps the detector's work
            if isinstance(event, Frame):
                self._send_frame(event)
            else:
                self._send_odometry(event)
            due += len(twin.add(event))
        self._wait_for_answers(due)
        self._sleep(SETTLE)
        self._wait(self._finish.call_async(Trigger.Request()).done, "detector_node to finish")
        self._wait_for_answers(self._sent)
        self.get_logger().info(f"Replayed all {self._sent} frames.")

    def _is_odometry_heard(self) -> bool:
        """Once the detector has noticed the replay, it subscribes reliably."""
        listeners = self.get_subscriptions_info_by_topic(self._odometry.topic_name)
        return any(listener.qos_profile.reliability == ReliabilityPolicy.RELIABLE for listener in listeners)

    def _send_frame(self, frame: Frame) -> None:
        header = outgoing.header(frame.stamp, CAMERA_FRAME)
        if frame.mount is not None and not self._mounted:
            shift, turn = frame.mount[:3, 3], messages.to_quaternion(frame.mount)
            self._static.publish(
                outgoing.transform(outgoing.header(frame.stamp, BASE_FRAME), CAMERA_FRAME, shift, turn)
            )
            self._mounted = True
            self._sleep(SETTLE)
        if self._clocks:
            self._clocks.publish(Clock(clock=header.stamp))
        self._info.publish(outgoing.camera_info(header, frame.calibration))
        self._images.publish(outgoing.image(header, frame.image))
        self._sent += 1

    def _send_odometry(self, reading: Odometry) -> None:
        header, pose = (
            outgoing.header(reading.stamp, ODOM_FRAME),
            outgoing.uncertain_pose(reading.pose, reading.covariance),
        )
        self._odometry.publish(nav_msgs.msg.Odometry(header=header, child_frame_id=BASE_FRAME, pose=pose))
        if not self._driven:
            self._driven = True
            self._sleep(SETTLE)

    def _on_answers(self) -> None:
        self.counts["frames"] += len(self._answers.take())
        progress = f"Frame {self.counts['frames']} of {self._source.frames or 'unknown'}"
        self.get_logger().info(progress, throttle_duration_sec=10.0)

    def _pace(self, stamp: int) -> None:
        speed = self.settings.ros.player.speed or math.inf
        gap = min(max(stamp - self._stamp, 0) / SECOND, MAX_GAP) if self._stamp else 0
        self._due, self._stamp = max(self._due + gap / speed, time.monotonic() - SETTLE), stamp
        self._sleep(self._due - time.monotonic())

    def _sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._spin_once(left)

    def _wait_for_answers(self, count: int) -> None:
        what = f"detector_node to answer frame {count - 1}: it may be paused, or compiling on its first run"
        self._wait(lambda: self.counts["frames"] >= count, what)

    def _wait(self, done: Callable[[], bool], what: str) -> None:
        began = time.monotonic()
        while not done():
            self._spin_once()
            if time.monotonic() - began > SILENCE:
                self.complain("waiting", f"Waiting for {what}.")
        self.complain("waiting", None)

    def _spin_once(self, timeout: float = math.inf) -> None:
        if not self.running:
            raise _Interrupted
        self.loop.once(timeout)
