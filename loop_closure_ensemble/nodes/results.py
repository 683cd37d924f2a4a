"""The detector node's public topics."""

from collections.abc import Callable

import numpy as np
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String
from vision_msgs.msg import Classification, Detection3D

from ..arrays import Bytes, Integers
from ..detection import ENSEMBLE, Detection, Localisation, Posterior
from . import names, outgoing, pictures
from .node import LoopClosureNode
from .qos import latched
from .wire import LIKELIEST

# Seconds. Under a user's own Fast DDS profile the pictures may overrun shared memory, and a closure still waiting
# there would be lost until the next heartbeat.
PICTURE_DELAY = 0.01


def likeliest(posterior: Posterior) -> Integers:
    """The indices of a posterior's best few places."""
    return np.argsort(-posterior.probabilities, kind="stable")[:LIKELIEST]


def _scores(posterior: Posterior | None) -> list[tuple[object, float]]:
    if posterior is None:
        return []
    best = likeliest(posterior)
    return [*zip(posterior.places[best], posterior.probabilities[best], strict=True), ("new", posterior.new)]


class Results:
    """Builds a message only for a topic that has a subscriber. `thumbnail` gives a keyframe's picture."""

    def __init__(self, node: LoopClosureNode, thumbnail: Callable[[int], Bytes]) -> None:
        self._loop, self._thumbnail = node.loop, thumbnail
        self._closures = node.advertise(Detection3D, "loop_closure/closure", 100)
        self._names = node.advertise(Classification, "loop_closure/named_place", 10)
        self._matches = node.advertise(Image, "loop_closure/matches", 1)
        self._view = node.advertise(Image, "loop_closure/view", 1)
        self._states = node.advertise(String, "loop_closure/state", latched())
        self._members = {
            name: node.advertise(Classification, f"{names.PROBABILITIES}/{name}", 10)
            for name in node.settings.descriptors
        }
        self._members[ENSEMBLE] = node.advertise(Classification, names.PROBABILITIES, 100)
        self._undrawn: dict[Publisher, tuple[Header, Callable[[], Bytes]]] = {}
        self.state: Localisation | None = None

    @property
    def heard(self) -> bool:
        return bool(self._members[ENSEMBLE].get_subscription_count())

    def announce(self, state: Localisation) -> None:
        if state != self.state:
            self.state = state
            self._states.publish(String(data=state.value))

    def publish(self, detection: Detection, image: Bytes, frame: str) -> None:
        if detection.closure:
            self._closures.publish(outgoing.closure(detection.closure, frame))
        self.announce(detection.state)
        header = outgoing.header(detection.stamp, frame)
        if detection.names:
            self._names.publish(outgoing.classification(header, detection.names.items()))
        for name, publisher in self._members.items():
            if publisher.get_subscription_count():
                publisher.publish(outgoing.classification(header, _scores(detection.posteriors.get(name))))
        if self._view.get_subscription_count():
            scores = _scores(detection.posteriors.get(ENSEMBLE))
            self._draw_soon(self._view, header, lambda: pictures.view(image, detection, scores))
        found = detection.hypothesis
        if detection.closure and found and self._matches.get_subscription_count():
            self._draw_soon(
                self._matches, header, lambda: pictures.matches(image, self._thumbnail(found.keyframe), found)
            )

    def _draw_soon(self, publisher: Publisher, header: Header, draw: Callable[[], Bytes]) -> None:
        self._loop.after(PICTURE_DELAY, self._draw)
        self._undrawn[publisher] = header, draw

    def _draw(self) -> None:
        while self._undrawn:
            publisher, (header, draw) = self._undrawn.popitem()
            publisher.publish(outgoing.image(header, draw()))
