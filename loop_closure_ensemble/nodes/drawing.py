"""The pose node's paths, particles and markers, built only for topics that have a subscriber."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseArray, PoseStamped
from nav_msgs.msg import Path
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..arrays import Floats, Integers
from ..frame import SECOND
from ..slam import PoseEstimator
from . import names, outgoing, wire
from .node import LoopClosureNode
from .qos import latched

PERIOD = 1.0  # seconds between drawings, at least
DUTY = 0.05  # the most of its time that the node spends drawing
PATH_POSES, PARTICLES, PLACES, EDGES, LANDMARKS = 1000, 100, 2000, 500, 20_000  # more than these are thinned

TIER_COLOURS = {"short_term": (1.0, 0.85, 0.1), "working": (0.2, 0.6, 1.0), "long_term": (0.55, 0.55, 0.6)}
CLOSURE_COLOUR, BELIEF_COLOUR, TEXT_COLOUR = (1.0, 0.2, 0.8), (1.0, 1.0, 1.0, 0.45), (1.0, 1.0, 1.0)

_NONE = np.empty(0, np.int64)


@dataclass
class Scene:
    """What there is to draw, besides what the estimator holds. Unless `placed`, the robot is not drawn on the map."""

    stamp: int = 0
    placed: bool = False
    caption: str = ""
    pose: Floats = field(default_factory=lambda: np.zeros(3))
    tiers: wire.Tiers = field(default_factory=lambda: wire.Tiers(_NONE, _NONE))
    belief: dict[int, float] = field(default_factory=dict)


class Drawing:
    def __init__(self, node: LoopClosureNode) -> None:
        topics: list[tuple[type, str, Callable[[Header, PoseEstimator, Scene], Any]]] = [
            (Path, "loop_closure/path", partial(_path, [], PoseEstimator.path)),
            (Path, "loop_closure/odometry_path", partial(_path, [], PoseEstimator.odometry_path)),
            (PoseArray, "loop_closure/particles", _particles),
            (PointCloud2, "loop_closure/landmarks", _landmarks),
            (MarkerArray, names.GRAPH, _graph),
        ]
        self._topics = [(node.advertise(kind, topic, latched()), build) for kind, topic, build in topics]
        self._stale: set[int] = set()
        self._due = 0.0

    def invalidate(self) -> None:
        self._stale = set(range(len(self._topics)))

    def draw(self, frame: str, estimator: PoseEstimator, scene: Scene) -> None:
        """Bring the topics up to date, if it is time."""
        wanted = [index for index in self._stale if self._topics[index][0].get_subscription_count()]
        if not wanted or time.monotonic() < self._due:
            return
        began = time.thread_time()
        for index in wanted:
            publisher, build = self._topics[index]
            publisher.publish(build(outgoing.header(scene.stamp, frame), estimator, scene))
            self._stale.remove(index)
        self._due = time.monotonic() + max(PERIOD, (time.thread_time() - began) / DUTY)


def _thinned(rows: Any, limit: int) -> Any:
    return rows[:: -(-len(rows) // limit) or 1]


def _path(
    spare: list[PoseStamped],
    which: Callable[[PoseEstimator, int], tuple[Integers, Floats]],
    header: Header,
    estimator: PoseEstimator,
    scene: Scene,
) -> Path:
    """`spare` keeps the poses from call to call: making one costs five times as much as filling it."""
    if not scene.placed:
        return Path(header=header)
    stamps, poses = which(estimator, PATH_POSES)
    spare += (PoseStamped() for _ in range(len(stamps) - len(spare)))
    for message, stamp, pose in zip(spare, stamps.tolist(), poses.tolist(), strict=False):
        message.header.frame_id = header.frame_id
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, SECOND)
        outgoing.place(message.pose, pose)
    return Path(header=header, poses=spare[: len(stamps)])


def _particles(header: Header, estimator: PoseEstimator, scene: Scene) -> PoseArray:
    poses = _thinned(estimator.particles()[0], PARTICLES) if scene.placed else []
    return PoseArray(header=header, poses=[outgoing.place(Pose(), pose) for pose in poses])


def _landmarks(header: Header, estimator: PoseEstimator, _scene: Scene) -> PointCloud2:
    points = _thinned(estimator.landmarks(), LANDMARKS).astype("<f4")
    return PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=[PointField(name=n, offset=4 * i, datatype=PointField.FLOAT32, count=1) for i, n in enumerate("xyz")],
        point_step=12,
        row_step=points.nbytes,
        data=outgoing.octets(points.tobytes()),
        is_dense=True,
    )


def _graph(header: Header, estimator: PoseEstimator, scene: Scene) -> MarkerArray:
    ids, poses = estimator.keyframes()
    # Sizes are in metres up to a building's extent, and grow with a larger or unscaled map.
    unit = max(float(np.ptp(poses[:, :2], axis=0).max()) / 20, 1.0) if len(poses) else 1.0
    short, working = np.isin(ids, scene.tiers.short_term), np.isin(ids, scene.tiers.working)
    markers = [
        _marker(header, name, Marker.SPHERE_LIST, 0.14 * unit, colour, _thinned(poses[chosen], PLACES))
        for (name, colour), chosen in zip(TIER_COLOURS.items(), (short, working, ~(short | working)), strict=True)
    ]
    ends = _thinned(estimator.closure_edges(), EDGES).reshape(-1, 2)
    markers.append(_marker(header, "closures", Marker.LINE_LIST, 0.03 * unit, CLOSURE_COLOUR, ends))

    likely = [(poses[ids == place], p) for place, p in scene.belief.items() if p > 0.01]
    for rank in range(wire.LIKELIEST):
        where, probability = likely[rank] if rank < len(likely) else (poses[:0], 1.0)
        markers.append(_marker(header, "belief", Marker.SPHERE_LIST, unit * probability**0.5, BELIEF_COLOUR, where))
        markers[-1].id = rank

    caption = _marker(header, "state", Marker.TEXT_VIEW_FACING, 0.4 * unit, TEXT_COLOUR, poses[:0])
    caption.action, caption.text = Marker.ADD, scene.caption
    outgoing.place(caption.pose, (scene.pose[0], scene.pose[1] + 0.8 * unit, 0))
    return MarkerArray(markers=[*markers, caption])


def _marker(header: Header, name: str, kind: int, size: float, colour: tuple[float, ...], points: Floats) -> Marker:
    """A marker with no points is deleted."""
    marker = Marker(
        header=header,
        ns=name,
        type=kind,
        action=Marker.ADD if len(points) else Marker.DELETE,
        color=ColorRGBA(**dict(zip("rgba", (*colour, 1.0), strict=False))),
        points=[Point(x=x, y=y) for x, y in points[:, :2].tolist()],
    )
    scale = {Marker.LINE_LIST: (size, 0.0, 0.0), Marker.TEXT_VIEW_FACING: (size / 3, 0.0, size)}  # x: a space's width
    marker.scale.x, marker.scale.y, marker.scale.z = scale.get(kind, (size, size, size))
    return marker
