"""Quality of service, for Humble and Jazzy alike."""

from rclpy.qos import DurabilityPolicy, QoSProfile

# rclpy's default event callbacks cost every wake-up of the executor a little, so the nodes turn them off.
try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks

    DISTRIBUTION = "jazzy"
except ImportError:
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

    DISTRIBUTION = "humble"

__all__ = ["DISTRIBUTION", "PublisherEventCallbacks", "SubscriptionEventCallbacks", "latched"]


def latched(depth: int = 1) -> QoSProfile:
    """Reliable, and kept for subscribers that come late."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
