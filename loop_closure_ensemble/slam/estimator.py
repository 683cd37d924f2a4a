"""Turns tracks, keyframes and closures into a corrected pose and path."""

from dataclasses import dataclass

import numpy as np

from .. import planar
from ..arrays import Floats, Integers
from ..errors import InputError
from ..graph import Closure, Correction, Graph, Keyframe, Tracks
from ..motion import drift
from ..motion.gate import SLACK, WRONG
from ..settings.pose import PoseSettings
from .backend import Backend
from .local import LocalFilter
from .smoother import PoseGraph
from .trail import Trail

MOST_STEPS = 1_000_000  # a day at 10 Hz
ANYWHERE = np.diag([100.0, 100.0, np.pi]) ** 2  # the covariance of a robot that may have been carried off


@dataclass(frozen=True)
class Estimate:
    """The robot's pose in the map at one frame.

    `map_to_odom` is the pose of the robot's odometry frame in the map, and None without wheel odometry.
    Unless `metric`, lengths are not to scale. Unless `anchored`, the robot has not found itself in the stored map,
    or has lost itself, and `pose` is not a pose in that map. `correction` is for the detector to store.
    """

    stamp: int
    pose: Floats
    covariance: Floats
    map_to_odom: Floats | None
    metric: bool
    anchored: bool
    correction: Correction | None


class PoseEstimator:
    """FastSLAM carries the pose from node to node, and the smoothed graph of nodes holds it in the map.

    With `background`, smoothing is done by a child process and `update` never waits for it; call `close` afterwards.
    The path keeps every frame up to `most_steps`, and then evenly spaced ones: at least half that many.
    """

    def __init__(
        self, settings: PoseSettings, graph: Graph, background: bool = False, most_steps: int = MOST_STEPS
    ) -> None:
        self._settings = settings
        self._backend = Backend(graph, background)
        self._network, self._atlas = self._backend.network, self._backend.atlas
        self._trail = Trail(most_steps)
        self._filter: LocalFilter | None = None
        self._head: Floats = np.zeros(3)  # the head node's pose in the filter's frame
        self._wheels: Floats = np.zeros(3)  # the uncorrected path so far, unbroken by sessions
        self._source: tuple[bool, Floats] | None = None  # whether that last came from wheels, and what they said
        self._hint: tuple[Floats, Floats] | None = None
        self._hinted: int | None = None  # a node whose frame the user has placed in the map
        self._hint_overrules = False

    def update(self, tracks: Tracks, keyframe: Keyframe | None = None, closure: Closure | None = None) -> Estimate:
        """Take one frame's tracks, with its keyframe and its closure if it has them."""
        network, backend = self._network, self._backend
        if closure and not (self._settings.closures and closure.keyframe in network.node_of):
            closure = None
        if network.holds(tracks):
            keyframe = closure = None
        local = self._follow(tracks)
        if keyframe or network.wants_node(tracks, closing=closure is not None):
            self._add_node(tracks, local)
        if keyframe:
            backend.name(keyframe.id)
        if not tracks.lost:
            backend.confirm_cuts()
        if self._hint:
            self._take_hint(tracks, local, *self._hint)
        if closure:
            backend.add_closure(closure)
        backend.work()
        if backend.is_full:
            self._thin()

        self._trail.add_step(tracks.stamp, network.head, self._offset(tracks, local), self._uncorrected(tracks))
        # The detector says `lost` before it has weighed this frame's closure.
        self._hint_overrules &= tracks.lost and not backend.has_cuts
        found = self._hint_overrules or (closure is not None and not backend.has_cuts)
        lost = (tracks.lost and not found) or backend.in_doubt
        pose, covariance = self._pose(tracks, local)
        to_odom = None if tracks.reported is None else planar.compose(pose, planar.inverse(tracks.reported))
        covariance = covariance + ANYWHERE if lost else covariance
        anchored = self._is_placed() and not lost
        return Estimate(tracks.stamp, pose, covariance, to_odom, tracks.metric, anchored, backend.correction())

    def finish(self) -> Correction:
        """Smooth whatever has not been, and return what is left to store. Updates may go on afterwards."""
        self._backend.finish()
        return self._backend.correction() or Correction(np.empty(0, np.int64), np.empty((0, 3)))

    def close(self) -> None:
        self._backend.close()

    def set_pose(self, pose: Floats, covariance: Floats) -> None:
        """Take the user's word for where the robot is, from the next frame until a closure says better."""
        if not (np.isfinite(pose).all() and np.isfinite(covariance).all()):
            raise InputError("the initial pose or its covariance is not a number")
        self._hint = np.array(pose, np.float64), np.diag(np.abs(np.diag(covariance)))

    def path(self, limit: int | None = None) -> tuple[Integers, Floats]:
        """Stamps and corrected poses of every frame, or of at most `limit` evenly spaced ones."""
        return self._trail.path(self._atlas.poses, limit)

    def odometry_path(self, limit: int | None = None) -> tuple[Integers, Floats]:
        """As `path`, by the wheels alone (or image motion, without them), laid so that both paths start together."""
        stamps, poses = self._trail.odometry(limit)
        return stamps, planar.compose(self.path(2)[1][:1], planar.between(poses[:1], poses))

    def particles(self) -> tuple[Floats, Floats]:
        """FastSLAM's poses (n, 3) in the map, and their weights."""
        if not self._filter:
            return np.empty((0, 3)), np.empty(0)
        poses, weights = self._filter.particles()
        return planar.compose(self._anchor(), poses), weights

    def landmarks(self) -> Floats:
        """FastSLAM's combined map (n, 3): the landmarks in view, and those passed on new ground."""
        if not self._filter:
            return np.empty((0, 3))
        return np.vstack(
            [self._trail.points(self._atlas.poses), planar.place(self._anchor(), self._filter.landmarks())]
        )

    def keyframes(self) -> tuple[Integers, Floats]:
        """Every keyframe's id and pose."""
        ids = self._network.nodes.rows["keyframe"]
        return ids[ids >= 0], self._atlas.poses[ids >= 0]

    def closure_edges(self) -> Floats:
        """Both ends (n, 2, 2), as x and y, of each closure that counts in the graph."""
        ties = self._network.ties.rows[self._network.counted()]
        ties = ties[~ties["cut"]]
        return self._atlas.poses[np.column_stack([ties["first"], ties["second"]]), :2]

    def frames(self) -> Integers:
        """For each of `keyframes`, 0 if it is in the map's frame, or else a number that its floating part shares."""
        return self._atlas.parts()[self._network.nodes.rows["keyframe"] >= 0]

    def pose_graph(self, part: int | None = None) -> PoseGraph:
        """The graph as it is smoothed, for `formats.write_g2o`: all of it, or one part as `frames` numbers them."""
        graph = self._atlas.pose_graph()[0]
        return graph if part is None else graph.among(self._atlas.parts() == part)

    def _follow(self, tracks: Tracks) -> LocalFilter:
        """Run FastSLAM on a frame, starting it afresh where a session begins."""
        network = self._network
        if not network.continues(tracks):
            self._backend.add_node(tracks, None, tracks.odometry)
            self._filter = self._hinted = self._source = None
        if not self._filter:
            self._filter = LocalFilter(self._settings, tracks)
            self._head = planar.between(tracks.odometry, network.nodes.rows[-1]["odometry"])
        retired = self._filter.advance(tracks)
        if len(retired) and network.nodes.rows[-1]["keyframe"] >= 0:
            self._trail.add_points(network.head, planar.place(planar.inverse(self._head), retired))
        return self._filter

    def _uncorrected(self, tracks: Tracks) -> Floats:
        if (pose := tracks.wheels if tracks.metric else tracks.odometry) is not None:
            if self._source and self._source[0] == tracks.metric:
                self._wheels = planar.compose(self._wheels, planar.between(self._source[1], pose))
            self._source = tracks.metric, pose
        return self._wheels

    def _add_node(self, tracks: Tracks, local: LocalFilter) -> None:
        self._backend.add_node(tracks, planar.between(self._head, local.pose), tracks.odometry)
        self._head = local.pose

    def _thin(self) -> None:
        thinning, offsets = self._backend.thin()
        self._trail.bequeath(thinning.numbers, offsets)
        self._hinted = self._hinted and int(thinning.numbers[self._hinted])

    def _take_hint(self, tracks: Tracks, local: LocalFilter, pose: Floats, covariance: Floats) -> None:
        """The stored map never moves for a hint: a robot that is in it, but elsewhere, is cut loose and put there."""
        self._hint, backend = None, self._backend
        if tracks.lost or (self._atlas.in_map(-1) and len(self._network.nodes) > 1):
            believed, spread = self._pose(tracks, local)
            misfit = planar.chi_square(planar.difference(pose, believed), covariance + spread + SLACK)
            if misfit < WRONG**2 and not tracks.lost:
                return
            backend.add_node(tracks, None, pose)
            self._head = local.pose
        backend.move(planar.compose(pose, planar.inverse(self._offset(tracks, local))), covariance)
        self._hinted, self._hint_overrules = self._network.head, True

    def _is_placed(self) -> bool:
        frames = self._atlas.frames
        return self._atlas.in_map(-1) or (self._hinted is not None and bool(frames[self._hinted] == frames[-1]))

    def _anchor(self) -> Floats:
        """The filter's frame in the map."""
        return planar.compose(self._atlas.poses[-1], planar.inverse(self._head))

    def _offset(self, tracks: Tracks, local: LocalFilter) -> Floats:
        """The robot's pose at the frame's stamp, in the head's frame."""
        offset = planar.between(self._head, local.pose)
        return offset if tracks.since is None else planar.compose(offset, tracks.since)

    def _pose(self, tracks: Tracks, local: LocalFilter) -> tuple[Floats, Floats]:
        offset = self._offset(tracks, local)
        noise = drift.covariance(offset, tracks.drift - self._network.nodes.rows[-1]["drift"])
        pose, covariance = planar.compose_uncertain(self._atlas.poses[-1], self._backend.spread, offset, noise)
        # An error in the wheels' scale stretches the whole map about its origin, and no closure can show it.
        stretch = (pose - self._atlas.poses[self._atlas.frames[-1]]) * (1, 1, 0) * self._settings.scale_error
        return pose, covariance + np.outer(stretch, stretch)
