"""What every node shares: settings, diagnostics, logging, and its life from start to Ctrl-C."""

import logging
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import cv2
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from ..errors import LoopClosureError
from ..heap import keep_freed_memory
from ..settings import Settings
from . import names, parameters
from .loop import Loop
from .qos import PROFILES, PublisherEventCallbacks

TICK = 0.25  # seconds between a node's chores
REPORT_TICKS = 4  # diagnostics go out once a second
REMINDER = 30.0  # seconds before a lasting problem is logged again


class LoopClosureNode(Node):
    """A node with settings and diagnostics. `problems` holds what is wrong now, by subject."""

    def __init__(self, role: str) -> None:
        super().__init__(f"loop_closure_{role}", automatically_declare_parameters_from_overrides=True)
        self.settings = parameters.declare(self, self.reads, self.retune)
        self.resources = ExitStack()
        self.counts: Counter[str] = Counter(frames=0, dropped=0)
        self.problems: dict[str, str] = {}
        self.running = True
        self._logged: dict[str, float] = {}
        self._ticks = 0
        self._reported = time.monotonic(), 0
        self._diagnostics = self.advertise(DiagnosticArray, "/diagnostics", 5)
        self._lockstep = self.resolve_topic_name(names.LOCKSTEP)
        self.loop = Loop(self)
        self.loop.after(TICK, self._on_tick)
        logging.getLogger(__name__.partition(".")[0]).addHandler(_RosLog(self))

    def reads(self, setting: str) -> bool:
        """Whether this node uses the setting with this dotted key."""
        raise NotImplementedError

    def retune(self, settings: Settings) -> None:
        """Take settings that changed at run time."""
        self.settings = settings

    def tick(self) -> None:
        """Chores, done every `TICK` whatever the simulated clock does."""

    def status(self) -> dict[str, Any]:
        """Values to add to the diagnostics."""
        return {}

    def spin(self) -> None:
        while self.running:
            self.loop.once()

    def stop(self, number: int, _frame: object) -> None:
        """A frame in hand is finished first, unless launch has lost patience. The map is safe either way."""
        if number == signal.SIGTERM and not self.running:
            os._exit(0)
        self.running = False

    @property
    def lockstep(self) -> bool:
        """Whether our player is replaying, in which case every frame must be answered."""
        return bool(self.handle.get_count_publishers(self._lockstep))

    def advertise(self, kind: type, topic: str, qos: QoSProfile | int) -> Publisher:
        return self.create_publisher(
            kind, topic, qos, event_callbacks=PublisherEventCallbacks(use_default_callbacks=False)
        )

    def complain(self, subject: str, problem: str | None, remind: bool = True) -> None:
        """Log a problem and show it in the diagnostics, until it is cleared by None."""
        if problem is None:
            self.problems.pop(subject, None)
            return
        since = time.monotonic() - self._logged.get(subject, -REMINDER)
        if (problem != self.problems.get(subject) and since > 1) or (remind and since > REMINDER):
            self.get_logger().warning(problem)
            self._logged[subject] = time.monotonic()
        self.problems[subject] = problem

    def _on_tick(self) -> None:
        self.loop.after(TICK, self._on_tick)
        self.tick()
        self._ticks += 1
        if self._ticks % REPORT_TICKS == 0:
            self._report()

    def _report(self) -> None:
        (then, before), self._reported = self._reported, (time.monotonic(), self.counts["frames"])
        if not self._diagnostics.get_subscription_count():
            return
        rate = (self.counts["frames"] - before) / (time.monotonic() - then)
        shown = {"rate": f"{rate:.1f}", **self.counts, **self.status()}
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if self.problems else DiagnosticStatus.OK,
            name=self.get_name(),
            hardware_id=self.get_namespace(),
            message=" ".join(self.problems.values()) or "OK",
            values=[KeyValue(key=key, value=str(value)) for key, value in shown.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)


class _RosLog(logging.Handler):
    """Passes the library's warnings to the node's log."""

    def __init__(self, node: Node) -> None:
        super().__init__(logging.WARNING)
        self._log = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self._log.warning(record.getMessage())


def run(make: Callable[[], LoopClosureNode]) -> int:
    """Run a node until it ends or is interrupted. The user's mistakes give one line and exit status 2."""
    node: LoopClosureNode | None = None
    cv2.setNumThreads(1)
    keep_freed_memory()
    if "FASTDDS_BUILTIN_TRANSPORTS" not in os.environ:  # which may be there to keep shared memory off
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(PROFILES))
    rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make()
        signal.signal(signal.SIGINT, node.stop)
        signal.signal(signal.SIGTERM, node.stop)
        with node.resources:
            node.spin()
    except LoopClosureError as error:
        (node.get_logger() if node else rclpy.logging.get_logger("loop_closure")).fatal(str(error))
        return 2
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Python drops its handlers before it has quite exited
        if node:
            node.destroy_node()
        rclpy.shutdown()
    return 0
