"""What the ROS benchmarks share: the tests' rig, and measuring the nodes that it starts."""

import os
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from loop_closure_ensemble.frame import SECOND, Frame, Odometry
from loop_closure_ensemble.sources.messages import stamp_of

SIZE = 640, 480
CLOSURES, ANSWERS = "loop_closure/closure", "loop_closure/probabilities"
EMPTY_NODE = """
import sys, rclpy, sensor_msgs.msg
rclpy.init(args=[])
node = rclpy.create_node("empty", namespace=sys.argv[1])
node.create_subscription(sensor_msgs.msg.Image, "image", lambda _: None, 4)
rclpy.spin(node)
"""

Event = Frame | Odometry


class Run:
    """The nodes and a camera. `sent` has the moment at which each image was published, by stamp."""

    def __init__(self, rig: Any, parameters: dict[str, object], paced: bool = True) -> None:
        from rig import Robot
        from tf2_msgs.msg import TFMessage
        from vision_msgs.msg import Detection3D

        self.rig, self.paced, self.sent = rig, paced, dict[int, float]()
        self.nodes = rig.start_all(parameters)
        rig.listen(Detection3D, CLOSURES)
        rig.listen(TFMessage, "tf")
        self.robot = Robot(rig, colour=paced, compressed=True)  # without pauses, a lost image would stop all for 3 s
        self._origin: float | None = None

    def play(self, events: Iterable[Event]) -> None:
        for event in events:
            self._origin = self._origin or time.monotonic() - event.stamp / SECOND
            if self.paced:
                spin_until(self.rig, self._origin + event.stamp / SECOND)
            if isinstance(event, Frame):
                self.sent[event.stamp] = time.monotonic()
            if self.paced:
                self.robot.send(event)
            else:
                self.robot.drive([event])

    def measure(self, events: Iterable[Event]) -> dict[str, Any]:
        """Play the events, and give the figures for that stretch alone."""
        for topic in (CLOSURES, ANSWERS, "tf"):
            self.rig.heard[topic].clear()
            self.rig.times[topic].clear()
        began, before = time.monotonic(), [cpu_seconds(node.pid) for node in self.nodes]
        self.play(events)
        seconds = time.monotonic() - began
        used = np.array([cpu_seconds(node.pid) for node in self.nodes]) - before
        return {
            "rate": len(self.rig.heard[ANSWERS]) / seconds,
            "cpu": 100 * used / seconds,
            "closures": self._latencies(CLOSURES),
            "answers": self._latencies(ANSWERS),
            "camera gap": 1000 * np.diff([moment for moment in self.sent.values() if moment >= began]).max(initial=0),
            "tf gap": 1000 * np.diff(self.rig.times["tf"]).max(initial=0),
        }

    def _latencies(self, topic: str) -> list[float]:
        pairs = zip(self.rig.heard[topic], self.rig.times[topic], strict=True)
        return [1000 * (arrived - self.sent[stamp_of(message)]) for message, arrived in pairs]


@contextmanager
def new_rig() -> Iterator[Any]:
    from rig import Rig

    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        yield rig


def spin_until(rig: Any, moment: float) -> None:
    """Listen until a moment on the steady clock, and briefly even if it has passed."""
    rig.spin(max(moment - time.monotonic(), 1e-4))


def empty_subscriber(events: list[Event]) -> float:
    """The percentage of a core that ROS takes to hand these images to Python, for scale."""
    from rig import Process, Robot

    with new_rig() as rig:
        node = Process([sys.executable, "-c", EMPTY_NODE, rig.namespace], rig.folder / "empty.log", os.environ)
        rig.processes.append(node)
        robot = Robot(rig, colour=True, wait=False)
        rig.until(robot.images.get_subscription_count)
        began, before = time.monotonic(), cpu_seconds(node.pid)
        for event in events:
            spin_until(rig, began + (event.stamp - events[0].stamp) / SECOND)
            robot.send(event)
        return 100 * (cpu_seconds(node.pid) - before) / (time.monotonic() - began)


def watch(rig: Any) -> None:
    """Subscribe as rviz does, so that the nodes draw everything."""
    from rig import displays

    for kind, topic, qos in displays():
        rig.node.create_subscription(kind, topic, lambda _: None, qos, raw=True)


def family(pid: int) -> list[int]:
    """A process and its descendants."""
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(member for child in children.split() for member in family(int(child)))]


def cpu_seconds(pid: int) -> float:
    stats = (Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split() for member in family(pid))
    return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> float:
    """Resident memory, less the libraries' pages, which the kernel drops and reloads as it pleases."""
    sizes = (Path(f"/proc/{member}/statm").read_text().split() for member in family(pid))
    pages = sum(int(resident) - int(shared) for _, resident, shared, *_ in sizes)
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def spread(latencies: list[float]) -> str:
    return " / ".join(f"{value:.0f}" for value in np.percentile(latencies, (50, 99))) if latencies else "none"
