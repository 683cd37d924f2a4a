"""Quality of service, for Humble and Jazzy alike."""

from pathlib import Path

from rclpy.qos import DurabilityPolicy, QoSProfile

# The nodes turn rclpy's default event callbacks off: they would report, late, a QoS mismatch that `Inlet` has mended.
try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks

    DISTRIBUTION = "jazzy"
except ImportError:
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

    DISTRIBUTION = "humble"

PROFILES = Path(__file__).with_name(f"fastdds_{DISTRIBUTION}.xml")

__all__ = ["DISTRIBUTION", "PROFILES", "PublisherEventCallbacks", "SubscriptionEventCallbacks", "latched"]


def latched(depth: int = 1) -> QoSProfile:
    """Reliable, and kept for subscribers that come late."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
