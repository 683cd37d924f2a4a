"""Waits for messages and alarms. Waking rclpy's executor costs more than most callbacks, so it gets only the rest."""

import math
import time
from collections.abc import Callable

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from ..frame import SECOND
from .inlet import Inlet

CAPACITY = 32  # subscriptions, clients and services, each


class Loop:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._set = rclpy_implementation.WaitSet(CAPACITY, 0, 0, CAPACITY, CAPACITY, 0, node.context.handle)
        self._alarms: dict[Callable[[], None], float] = {}

    def after(self, seconds: float, callback: Callable[[], None]) -> None:
        """Call back once, whatever the simulated clock does. A callback that is already due keeps its time."""
        self._alarms.setdefault(callback, time.monotonic() + seconds)

    def once(self, timeout: float = math.inf) -> None:
        """Wait until something is ready, or the next alarm, and deal with it."""
        node, waiting, wakes = self._node, self._set, {}
        waiting.clear_entities()
        for subscription in node.subscriptions:
            inlet = subscription.callback_group
            if not isinstance(inlet, Inlet):
                wakes[waiting.add_subscription(subscription.handle)] = self._execute
            elif inlet.awake and inlet.wake:
                wakes[waiting.add_subscription(subscription.handle)] = inlet.wake
        for service in node.services:
            waiting.add_service(service.handle)
        for client in node.clients:
            waiting.add_client(client.handle)
        waiting.wait(int(SECOND * max(min(timeout, min(self._alarms.values()) - time.monotonic()), 0)))

        for wake in dict.fromkeys(wake for index, wake in wakes.items() if waiting.is_ready("subscription", index)):
            wake()
        if waiting.get_ready_entities("service") or waiting.get_ready_entities("client"):
            self._execute()
        for callback, due in list(self._alarms.items()):
            if due <= time.monotonic():
                del self._alarms[callback]
                callback()

    def _execute(self) -> None:
        self._executor.spin_once(0)
