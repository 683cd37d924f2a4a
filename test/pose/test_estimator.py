"""The gate and the estimator, fed by a robot on a circle whose odometry and closures are made up here."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from circling import LAP, Robot, judged, truth

from loop_closure_ensemble import planar
from loop_closure_ensemble.errors import InputError
from loop_closure_ensemble.motion.gate import Gate
from loop_closure_ensemble.motion.network import Network


@pytest.fixture
def mapped():
    return Robot().drive(LAP, storing=True).drive(20, closing=True).finish()


def test_a_closure_corrects_the_pose_at_once_and_the_path_around_the_loop():
    robot = Robot().drive(LAP, storing=True)
    unsure = np.trace(robot.estimate.covariance[:2, :2])
    assert robot.error > 0.2
    assert robot.map_error > 0.2
    robot.drive(1, closing=True)
    assert robot.error < 0.03
    assert np.trace(robot.estimate.covariance[:2, :2]) < unsure / 5
    assert planar.compose(robot.estimate.map_to_odom, robot.odometry) == pytest.approx(robot.estimate.pose)
    robot.drive(20, closing=True).finish()
    stamps, path = robot.estimator.path()
    assert robot.map_error < 0.05
    assert np.abs(path - [truth(stamp // 10**8) for stamp in stamps])[:, :2].max() < 0.05
    assert robot.estimator.path(10)[0][[0, -1]].tolist() == stamps[[0, -1]].tolist()


def test_the_same_closure_heard_many_times_counts_once():
    def variance(repeats):
        robot = Robot().drive(LAP, storing=True)
        tracks, closure = robot.move(), robot.closure()
        for stamp in range(robot.stamp, robot.stamp + repeats):
            robot.estimator.update(replace(tracks, stamp=stamp), None, replace(closure, stamp=stamp))
        robot.estimator.finish()
        return robot.estimator.update(replace(tracks, stamp=robot.stamp + repeats)).covariance[0, 0]

    assert variance(100) == pytest.approx(variance(1), rel=0.05)


def test_a_closure_that_the_graph_contradicts_never_moves_the_robot_and_is_retracted(mapped):
    mapped.drive(1, closing=True, mistake=150)
    wrong = mapped.stamp
    assert mapped.error < 0.05
    mapped.drive(5, closing=True).finish()
    assert [closure.stamp for closure in mapped.retracted] == [wrong]
    assert mapped.map_error < 0.05


def test_a_wrong_closure_that_odometry_allowed_is_retracted_when_better_ones_come():
    robot = Robot().drive(LAP, storing=True).drive(1, closing=True, mistake=9)
    wrong = robot.stamp
    assert robot.error > 0.5
    robot.drive(60, closing=True).finish()
    assert [closure.stamp for closure in robot.retracted] == [wrong]
    assert max(robot.error, robot.map_error) < 0.06


def test_a_true_closure_holds_though_odometry_was_several_times_worse_than_it_claimed():
    robot = Robot().drive(LAP // 2, storing=True)
    robot.odometry = planar.compose(robot.odometry, np.array([0, 0, 0.06]))
    robot.drive(LAP // 2, storing=True).drive(1, closing=True).finish()
    assert not robot.retracted
    assert robot.drive(20, closing=True).error < 0.05


def test_a_new_session_floats_until_a_closure_joins_it_to_the_map(mapped):
    mapped.switch_on(130)
    assert not mapped.drive(30, storing=True).estimate.anchored
    assert set(mapped.estimator.frames().tolist()) > {0}
    assert mapped.drive(1, closing=True).estimate.anchored
    assert max(mapped.error, mapped.map_error) < 0.06
    assert not mapped.estimator.frames().any()


def test_a_session_that_joined_at_a_look_alike_is_moved_when_the_truth_outlasts_it(mapped):
    mapped.switch_on(100)
    mapped.drive(10, storing=True).drive(8, closing=True, mistake=200)
    assert mapped.error > 5
    assert not mapped.drive(6, closing=True).estimate.anchored
    mapped.drive(40, closing=True).finish()
    assert mapped.estimate.anchored
    assert len(mapped.retracted) == 8
    assert max(mapped.error, mapped.map_error) < 0.06


def test_a_kidnapped_robot_says_so_and_relocalises_without_bending_the_map(mapped):
    mapped.cut(170).drive(15, storing=True)
    assert not mapped.estimate.anchored
    assert mapped.estimate.covariance[0, 0] > 100
    assert mapped.drive(1, closing=True).estimate.anchored
    assert max(mapped.error, mapped.finish().map_error) < 0.06
    mapped.switch_on(300)
    assert mapped.drive(20, closing=True).finish().map_error < 0.06
    assert not mapped.retracted


def test_a_robot_switched_on_and_then_carried_to_its_work_starts_its_map_there():
    robot = Robot().drive(2, storing=True).cut(100).drive(24, storing=True)
    assert not robot.estimate.anchored
    robot.lost = False  # the detector's gate gives the cut up at the same keyframe
    assert robot.drive(10, storing=True).estimate.anchored
    assert robot.estimator.frames().astype(bool).tolist() == [True] + [False] * 7


@pytest.mark.parametrize("healed", [True, False])
def test_a_reopened_map_remembers_whether_a_cut_was_only_a_blocked_view(healed):
    robot = Robot().drive(50, storing=True).cut(0).drive(2)
    robot.lost = not healed
    robot.drive(30, storing=True).switch_on(0)
    assert len(set(robot.estimator.frames().tolist())) == (1 if healed else 2)


def test_an_estimator_restarted_mid_session_goes_on_anchored(mapped):
    late = mapped.move()
    mapped.drive(3, closing=True).switch_on(0, session=False)
    assert mapped.estimator.update(late).anchored
    assert mapped.drive(10).estimate.anchored
    assert mapped.error < 0.06


def test_a_map_stored_without_an_estimator_is_smoothed_on_opening(mapped):
    mapped.switch_on(200)
    mapped.drive(20, storing=True).drive(5, closing=True)
    mapped.poses, mapped.links = {}, []
    mapped.switch_on(0)
    assert mapped.finish().map_error < 0.06


def test_an_initial_pose_places_a_lost_robot_until_a_closure_says_better(mapped):
    stored = dict(mapped.poses)
    mapped.switch_on(100)
    mapped.drive(5).estimator.set_pose(truth(106) + np.array([0.4, 0, 0]), np.diag([0.25, 0.25, 0.07]))
    assert mapped.drive(1).estimate.anchored
    assert mapped.error == pytest.approx(0.4, abs=0.01)
    assert mapped.estimate.covariance[0, 0] == pytest.approx(0.25, abs=0.05)
    assert mapped.drive(1, closing=True).error < 0.05
    assert all(np.allclose(mapped.poses[n], pose, atol=0.02) for n, pose in stored.items())


def test_an_initial_pose_never_moves_the_map(mapped):
    mapped.spot += 200
    mapped.estimator.set_pose(truth(mapped.spot + 1), np.diag([0.25, 0.25, 0.07]))
    assert mapped.drive(5).error < 0.02
    assert mapped.drive(10, closing=True).finish().map_error < 0.05
    assert not mapped.retracted
    with pytest.raises(InputError):
        mapped.estimator.set_pose(np.full(3, np.nan), np.eye(3))


def test_smoothing_in_the_background_gives_the_same_path_and_leaves_nothing_running():
    threads = threading.active_count()
    inline, robot = (Robot(background=flag).drive(LAP, storing=True).drive(30, closing=True) for flag in (False, True))
    deadline = time.monotonic() + 60
    while robot.map_error > 0.05 and time.monotonic() < deadline:  # the result arrives through `update`
        time.sleep(0.05)
        robot.store(robot.estimator.update(replace(robot.move(), drift=robot.drift)).correction)
    assert robot.map_error < 0.05
    paths = [each.finish().estimator.path()[1][: LAP + 30] for each in (inline, robot)]
    robot.estimator.close()
    assert np.abs(planar.difference(*paths)).max() < 0.01
    assert threading.active_count() == threads


@pytest.mark.parametrize("reopened", [False, True])
def test_the_gate_refuses_a_long_look_alike_while_localised(mapped, reopened):
    if reopened:
        mapped.switch_on(50)
    gate = Gate(network := Network(mapped.graph()), patience=3)
    assert all(judged(mapped, gate, network, 0) for _ in range(80))
    assert not any(judged(mapped, gate, network, 200) for _ in range(80))
    assert judged(mapped, gate, network, 0)


def test_the_gate_lets_a_kidnapped_robot_relocalise_after_three_closures_that_agree(mapped):
    gate = Gate(network := Network(mapped.graph()), patience=3)
    mapped.cut(170)
    assert not any(judged(mapped, gate, network, mistake) for mistake in (40, 80, 120, 40))
    assert [judged(mapped, gate, network, 0) for _ in range(4)] == [False, False, True, True]
    assert not gate.cuts
    assert not judged(mapped, gate, network, 40)
