"""`map` to `odom`: published steadily from a thread of its own, unless another node has that job."""

import math
import threading
import time
from collections import deque

from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage

from .. import planar
from ..arrays import Floats
from ..frame import SECOND
from ..sources.messages import stamp_of
from . import outgoing
from .inlet import Inlet
from .node import LoopClosureNode
from .stamps import REWIND

PERIOD = 0.1  # seconds: corrections come no faster than frames
AHEAD = 3 * SECOND // 10  # so that a lookup at the present never has to wait
LISTEN = 1.5  # seconds spent listening for another publisher before the first word

# These publish only once they have a pose of their own, so they are known by name too.
LOCALISERS = ("amcl", "slam_toolbox", "cartographer_node", "rtabmap")


class Broadcaster:
    """`frame` is the frame that our poses are in: the map's, or after yielding one that hangs below `odom`."""

    def __init__(self, node: LoopClosureNode) -> None:
        self._node = node
        self.frame = node.settings.ros.map_frame
        self.rival = ""
        self._publisher = node.advertise(TFMessage, "tf", 100)
        self._inlets = (
            [
                Inlet(node, "tf", [TFMessage], 100, raw=True, lossy=True),
                Inlet(node, "tf_static", [TFMessage], 100, latched=True, raw=True),
            ]
            if node.settings.ros.yield_tf
            else []
        )
        self._quiet_until = time.monotonic() + (LISTEN if self._inlets else 0)
        self._sent: deque[int] = deque([0], maxlen=1000)
        self._odom_frame, self._clock_offset = "", 0
        self._message: TFMessage | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopped.set()
        self._thread.join()

    def follow(self, odom_frame: str, stamp: int) -> None:
        """Take the frame and the clock of the newest odometry, which may be another host's or a bag's."""
        self._odom_frame = odom_frame.lstrip("/")
        self._clock_offset = stamp - self._node.get_clock().now().nanoseconds

    def set(self, map_to_odom: Floats | None) -> None:
        """The transform to repeat from now on. None stops it."""
        if map_to_odom is None or not self._odom_frame:
            self._message = None
            return
        parent, child = (self._odom_frame, self.frame) if self.rival else (self.frame, self._odom_frame)
        x, y, heading = planar.inverse(map_to_odom) if self.rival else map_to_odom
        turn = 0, 0, math.sin(heading / 2), math.cos(heading / 2)
        self._message = outgoing.transform(outgoing.header(0, parent), child, (x, y, 0), turn)

    def watch(self) -> None:
        """Yield, for good, if another node gives the odometry frame a parent."""
        if self.rival or not self._inlets:
            return
        publishers = self._node.get_publishers_info_by_topic(self._inlets[0].topic)
        namespace = self._node.get_namespace()
        named = [p.node_name for p in publishers if p.node_name in LOCALISERS and p.node_namespace == namespace]
        if named or self._overheard():
            self.rival, self._message = named[0] if named else "Another node", None
            theirs, self.frame = self.frame, f"loop_closure_{self.frame}"
            for inlet in self._inlets:
                inlet.close()
            self._node.get_logger().warning(
                f"{self.rival} publishes {theirs} to {self._odom_frame or 'odom'}, so this node leaves that to it. "
                f"Loops are still detected; poses and markers are now in the frame {self.frame}."
            )

    def _overheard(self) -> bool:
        if not self._odom_frame:
            return False
        # Most of tf is wheels and joints. Only messages that name the map are worth reading.
        word = f"{self.frame}\0".encode()
        heard = [data for inlet in self._inlets for data in inlet.take() if word in data]
        ours = set(self._sent.copy())  # only now, since the other thread goes on publishing
        return any(
            stamped.child_frame_id.lstrip("/") == self._odom_frame and (stamp_of(stamped) or None) not in ours
            for data in heard
            for stamped in deserialize_message(data, TFMessage).transforms
        )

    def _run(self) -> None:
        while not self._stopped.wait(PERIOD):
            message = self._message
            if message is None or not self._node.settings.ros.publish_tf or time.monotonic() < self._quiet_until:
                continue
            stamp = self._node.get_clock().now().nanoseconds + self._clock_offset + AHEAD
            if 0 <= self._sent[-1] - stamp < REWIND:
                stamp = self._sent[-1] + 1000  # tf2 warns of stamps that repeat
            self._sent.append(stamp)
            time_field = message.transforms[0].header.stamp
            time_field.sec, time_field.nanosec = divmod(stamp, SECOND)
            self._publisher.publish(message)
