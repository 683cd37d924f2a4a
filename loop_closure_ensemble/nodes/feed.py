"""The camera's images, from its raw topic or its compressed one: whichever gets through."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from ..errors import InputError
from ..sources import messages
from .inlet import Inlet
from .node import TICK, LoopClosureNode
from .qos import PROFILES

QUEUE = 4  # images, which may be 25 MB each
WINDOW = 10.0  # seconds over which losses are weighed
LOSSY = 0.05  # the share of images dropped that makes a topic lossy,
OCCASIONS = 3  # if they are spread over this many ticks: one stall of the computer is no fault of the topic's


class Feed:
    """Large raw images choke Wi-Fi, and overrun the shared memory of a driver that has Fast DDS's defaults.

    Fast DDS sends the lost parts again, but does so promptly only for the first 2 GB: minutes, at 640x480.
    """

    def __init__(self, node: LoopClosureNode, wake: Callable[[], None]) -> None:
        self._node = node
        self._inlet = Inlet(node, "image", [Image, CompressedImage], QUEUE, wake)
        self._trial: Inlet | None = None
        self._taken = self._dropped = 0
        self._tallies = deque([(0, 0)], maxlen=round(WINDOW / TICK))

    @property
    def source(self) -> str:
        return self._inlet.source

    @property
    def dropped(self) -> int:
        """Images that never came, or came too late to use."""
        return self._dropped + self._inlet.lost

    def take(self, every: bool) -> list[Any]:
        """The newest image that has arrived, or `every` one."""
        arrived = self._inlet.take()
        taken = arrived if every else arrived[-1:]
        self._taken += len(taken)
        self._dropped += len(arrived) - len(taken)
        return taken

    def watch(self) -> None:
        """Call every tick."""
        raw = self._inlet.topic.removesuffix("/compressed")
        self._inlet.fit(raw, f"{raw}/compressed")
        self._tallies.append((self._taken, self.dropped))
        silence, lossy = self._inlet.trouble("image"), self._is_lossy()
        if self._inlet.kind is Image and (lossy or (silence and self._inlet.offered)):
            self._try(f"{raw}/compressed")
        elif self._trial:
            self._trial.close()
            self._trial = None
        losses = (
            f"Images on {self.source} are lost or held up, so {raw}/compressed will be used if it is published. "
            f"Otherwise, if the driver is on this host, start it with FASTRTPS_DEFAULT_PROFILES_FILE={PROFILES}"
        )
        self._node.complain("silence", silence)
        self._node.complain("losses", losses if lossy and self._trial else None, remind=False)

    def _is_lossy(self) -> bool:
        taken, dropped = (now - then for now, then in zip(self._tallies[-1], self._tallies[0], strict=True))
        return len({count for _, count in self._tallies}) > OCCASIONS and dropped > LOSSY * (taken + dropped)

    def _try(self, topic: str) -> None:
        """Change to `topic` once it has given an image: a driver may offer one that it cannot fill."""
        trial = self._trial = self._trial or Inlet(self._node, topic, [CompressedImage, Image], QUEUE)
        trial.fit()
        with suppress(InputError):
            for message in trial.take()[-1:]:
                messages.to_image(message)
                self._node.get_logger().info(f"Using {topic}, as images on {self.source} were lost or held up.")
                self._dropped, trial.wake, trial.lost = self.dropped, self._inlet.wake, 0
                self._inlet.close()
                self._inlet, self._trial = trial, None
