"""A subscription that fits itself to its publisher, and can say why it hears nothing."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from .qos import SubscriptionEventCallbacks

SILENCE = 5.0  # seconds without a message before a node says so
QUIET = 0.2  # seconds without a message before the publisher is looked at again


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class Inlet(ReentrantCallbackGroup):
    """Messages of one of `kinds`, which wait until they are taken.

    While `awake`, an arrival makes the node's `Loop` call `wake`, which must take it. Waking costs more than reading a
    message, so fast topics are left to queue, `depth` deep, until they are needed. The executor never sees the topic.
    While `lossy`, it is best-effort whatever is offered, as one lost message holds up a reliable stream for seconds.
    `lost` counts the messages that the queue or the network dropped, where the middleware numbers them.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        kinds: Sequence[type],
        depth: int,
        wake: Callable[[], None] | None = None,
        latched: bool = False,
        raw: bool = False,
        lossy: bool = False,
    ) -> None:
        super().__init__()
        self.topic: str = node.resolve_topic_name(topic)
        self.wake, self.awake = wake, True
        self.heard: float | None = None
        self.lossy, self.lost = lossy, 0
        self._node, self._depth, self._latched, self._raw = node, depth, latched, raw
        self._kinds = {type_name(kind): kind for kind in kinds}
        self._born = time.monotonic()
        self._number: int | None = None
        self._subscribe(self.topic, kinds[0], reliable=not lossy)

    def can_execute(self, _entity: object) -> bool:
        return False

    def take(self) -> list[Any]:
        """The messages that have arrived since the last call, oldest first."""
        messages: list[Any] = []
        subscription = self._subscription
        with subscription.handle:
            while len(messages) <= self._depth and (
                taken := subscription.handle.take_message(subscription.msg_type, self._raw)
            ):
                self._count(taken[1])
                messages.append(taken[0])
        if messages:
            self.heard = time.monotonic()
        return messages

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    @property
    def silence(self) -> float:
        """Seconds since a message was last taken, or since the start."""
        return time.monotonic() - (self.heard or self._born)

    def fit(self, *others: str) -> None:
        """If nothing is heard, take on the publisher's type and reliability. `others` are topics to fall back on.

        A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses large images.
        """
        if self.heard and self.silence < QUIET:
            return
        for topic in (self.topic, *others):
            offers = [offer for offer in self._offers(topic) if offer.topic_type in self._kinds]
            if offers:
                reliable = all(offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
                reliable &= not self.lossy
                wanted = topic, self._kinds[offers[0].topic_type], reliable
                if wanted != self._fitted:
                    self.close()
                    self._subscribe(*wanted)
                return

    @property
    def source(self) -> str:
        """The topic that is subscribed to now."""
        return self._fitted[0]

    @property
    def kind(self) -> type:
        """The type that is subscribed to now."""
        return self._fitted[1]

    @property
    def offered(self) -> bool:
        return bool(self._offers(self.source))

    def trouble(self, what: str) -> str | None:
        """After `SILENCE`, a sentence saying that there is no `what`, and why."""
        if self.silence < SILENCE:
            return None
        offers = self._offers(self.source)
        usable = [offer for offer in offers if offer.topic_type in self._kinds]
        if not offers:
            cause = "nothing publishes it"
        elif not usable:
            cause = f"it carries {offers[0].topic_type}, not {' or '.join(self._kinds)}"
        elif usable[0].qos_profile.reliability == ReliabilityPolicy.RELIABLE:
            cause = f"{usable[0].node_name} offers it but sends nothing"
        else:
            cause = f"{usable[0].node_name} sends nothing, or its best-effort QoS loses every message"
        if not usable:
            existing = self._node.get_topic_names_and_types()
            alike = [name for name, kinds in existing if self._kinds.keys() & kinds and self._offers(name)]
            alike = [name for name in alike if "/loop_closure/" not in name]
            cause += f". Topics of that kind: {', '.join(sorted(alike)) or 'none'}"
        return f"No {what} on {self.source} for {SILENCE:g} s: {cause}."

    def _offers(self, topic: str) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(topic))

    def _subscribe(self, topic: str, kind: type, reliable: bool) -> None:
        self._fitted, self._number = (topic, kind, reliable), None
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self._latched else DurabilityPolicy.VOLATILE,
        )
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscription = self._node.create_subscription(
            kind, topic, lambda _: None, qos, callback_group=self, event_callbacks=quiet, raw=self._raw
        )

    def _count(self, info: dict[str, Any]) -> None:
        number = info.get("publication_sequence_number")
        if number and self._number:
            self.lost += max(number - self._number - 1, 0)
        self._number = number
