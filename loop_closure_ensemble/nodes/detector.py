"""detector_node: frames and odometry in; closures, probabilities and the map out."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.parameter import Parameter
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ..detection import ENSEMBLE, Localisation
from ..detector import Detector
from ..errors import LoopClosureError, MapError
from ..frame import Frame
from ..settings import Settings
from . import names
from .inlet import SILENCE, Inlet
from .link import ToPose
from .node import LoopClosureNode
from .results import Results, likeliest
from .senses import Senses

TIERS_PERIOD = 1.0  # seconds between reports of the memory tiers, while the graph is being drawn


class DetectorNode(LoopClosureNode):
    def __init__(self) -> None:
        super().__init__("detector")
        self._senses = Senses(self, self._work)
        self._path = self._map_path()
        self._detector = self.resources.enter_context(Detector(self.settings, self._path))
        self._results = Results(self, self._detector.thumbnail)
        self._pose = ToPose(self, self._detector.graph, self._work)
        self._labels = Inlet(self, "loop_closure/label", [String], 10, self._label)
        self._paused = self._finishing = False
        self._stamp, self._reason, self._ms = 0, "", 0.0
        self._tiers_sent = 0.0
        self._serve("loop_closure/pause", lambda: self._pause(True))
        self._serve("loop_closure/resume", lambda: self._pause(False))
        self._serve("loop_closure/new_session", self._new_session)
        self._serve("loop_closure/mapping_mode", lambda: self._set_mode("mapping"))
        self._serve("loop_closure/localisation_mode", lambda: self._set_mode("localisation"))
        self._serve("loop_closure/back_up", self._back_up)
        self._serve(names.FINISH, self._finish)
        self.get_logger().info(f"{self.settings.mode.capitalize()} with {self._path}")
        if not any(Path(__file__).parents[1].glob("*/__pycache__/*.nbi")):
            self.get_logger().info("The first run compiles as it goes, so its first results may take a minute.")

    def reads(self, setting: str) -> bool:
        if setting.startswith("ros."):
            return setting in ("ros.map_file", "ros.compressed_frames")
        return not setting.startswith("pose.") and setting != "camera.max_rate"

    def retune(self, settings: Settings) -> None:
        if settings.mode != self.settings.mode:
            self._detector.set_mode(settings.mode)
        self._detector.retune(settings)
        self.settings = settings

    def tick(self) -> None:
        self._work()
        self._senses.watch()
        self._labels.fit()
        if self._paused or self._senses.frames.silence > SILENCE or self._results.state is None:
            self._results.announce(Localisation.LOST)  # it may have been carried anywhere unseen
        if time.monotonic() - self._tiers_sent > TIERS_PERIOD and self.count_subscribers(names.GRAPH):
            self._tiers_sent = time.monotonic()
            self._pose.tiers(self._detector.tiers())

    def status(self) -> dict[str, Any]:
        return self._detector.counts() | {
            "dropped": self.counts["dropped"] + self._senses.frames.lost,
            "state": (self._results.state or Localisation.LOST).value,
            "reason": self._reason,
            "ms": f"{self._ms:.1f}",
            "mode": self.settings.mode,
            "paused": self._paused,
            "session": self._detector.session,
            "map": self._path,
        }

    def _work(self) -> None:
        """Process what is ready. A replay stores each frame's correction before the next, as `Pipeline` does."""
        lockstep, ready = self.lockstep, self._senses.ready
        for correction in self._pose.corrections():
            self._detector.apply(correction)
        self._senses.gather(lockstep)
        if self._paused:
            if not lockstep:
                ready.clear()
            return
        while ready and (not lockstep or self._results.heard) and self._pose.is_ready(lockstep):
            self._process(ready.popleft())
        if self._finishing and not ready:
            self._finishing = False
            self._pose.step()

    def _process(self, frame: Frame) -> None:
        if frame.stamp == self._stamp:
            return
        if frame.stamp < self._stamp:
            self.get_logger().warning(f"Time went back, as when a bag loops. {self._new_session()}")
        detection = self._detector.process(frame)
        self._results.publish(detection, frame.image, self._senses.base_frame or "base_link")
        belief = {}
        if posterior := detection.posteriors.get(ENSEMBLE):
            best = likeliest(posterior)
            belief = {"places": posterior.places[best], "probabilities": posterior.probabilities[best]}
        self._pose.step(
            tracks=detection.tracks,
            keyframe=detection.keyframe,
            closure=detection.closure,
            state=detection.state.value,
            **belief,
        )
        self._stamp, self._reason, self._ms = frame.stamp, detection.reason.value, detection.ms
        self.counts["frames"] += 1
        if closure := detection.closure:
            self.counts["closures published"] += 1
            self.get_logger().info(
                f"Been here before: keyframe {closure.keyframe}, probability {closure.probability:.3f} "
                f"({self.counts['closures published']} so far)",
                throttle_duration_sec=5.0,
            )

    def _label(self) -> None:
        for message in self._labels.take():
            try:
                self._detector.label(message.data)
                self.get_logger().info(f"This place is now called {message.data!r}")
            except LoopClosureError as error:
                self.get_logger().warning(f"Cannot call this place {message.data!r}: {error}")

    def _serve(self, name: str, action: Callable[[], str]) -> None:
        def respond(_request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.success, response.message = True, action()
            except LoopClosureError as error:
                response.success, response.message = False, str(error)
            return response

        self.create_service(Trigger, name, respond)

    def _pause(self, paused: bool) -> str:
        self._paused = paused
        return "Paused." if paused else "Running."

    def _new_session(self) -> str:
        self._detector.new_session()
        return f"Session {self._detector.session} has begun."

    def _set_mode(self, mode: str) -> str:
        (result,) = self.set_parameters([Parameter("mode", value=mode)])
        if not result.successful:
            raise MapError(result.reason)
        return f"In {mode} mode."

    def _back_up(self) -> str:
        copy = self._path.with_stem(f"{self._path.stem}-{time.strftime('%Y%m%d-%H%M%S')}")
        self._detector.back_up(copy)
        return str(copy)

    def _finish(self) -> str:
        self._senses.gather(self.lockstep)
        self._senses.flush()
        self._finishing = True
        self._work()
        return "The path is being smoothed and stored."

    def _map_path(self) -> Path:
        if self.settings.ros.map_file:
            return Path(self.settings.ros.map_file).expanduser().absolute()
        home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
        return home / "loop_closure" / self.get_namespace().strip("/") / "map.db"
