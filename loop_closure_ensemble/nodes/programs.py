"""The nodes as programs. Each heeds Ctrl-C before it loads anything, which takes seconds on a small computer."""

import os
import signal


def camera() -> int:
    _leave_when_asked()
    from .camera import CameraNode
    from .node import run

    return run(CameraNode)


def detector() -> int:
    _leave_when_asked()
    from .detector import DetectorNode
    from .node import run

    return run(DetectorNode)


def pose() -> int:
    _leave_when_asked()
    from .node import run
    from .pose import PoseNode

    return run(PoseNode)


def player() -> int:
    _leave_when_asked()
    from .node import run
    from .player import Player

    return run(Player)


def _leave_when_asked() -> None:
    """Until the node runs there is nothing to finish, and a KeyboardInterrupt raised in an import can be swallowed."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda _number, _frame: os._exit(0))
