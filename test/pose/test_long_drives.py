"""What the estimator and the gate hold follows the ground covered, and not the time spent on it."""

from dataclasses import replace

import numpy as np
import pytest
from circling import LAP, Robot, judged, truth
from hypothesis import given
from hypothesis import strategies as st

from loop_closure_ensemble.motion import network as networks
from loop_closure_ensemble.motion.gate import Gate
from loop_closure_ensemble.motion.network import Network
from loop_closure_ensemble.slam import backend
from loop_closure_ensemble.slam.trail import Trail


@pytest.fixture
def robot(monkeypatch):
    """One lap is mapped. Thinning comes sooner than usual, so that a few more laps show it."""
    for module in (networks, backend):
        monkeypatch.setattr(module, "RECENT", 200)
    monkeypatch.setattr(networks, "BATCH", 30)
    return Robot().drive(LAP, storing=True)


def size(robot):
    return len(robot.estimator.pose_graph().poses)


def test_further_laps_add_no_nodes_and_the_whole_path_stays_right(robot):
    settled = size(robot.drive(4 * LAP, closing=True))
    assert size(robot.drive(5 * LAP, closing=True)) <= settled + 6  # unthinned, a lap adds 67
    stamps, path = robot.finish().estimator.path()
    assert len(stamps) == 10 * LAP
    assert np.abs(path - [truth(stamp // 10**8) for stamp in stamps])[:, :2].max() < 0.05
    assert max(robot.error, robot.map_error) < 0.05
    assert not robot.retracted


def test_after_thinning_a_false_closure_is_retracted_and_a_kidnapping_is_survived(robot):
    wrong = robot.drive(4 * LAP, closing=True).drive(1, closing=True, mistake=150).stamp
    assert not robot.drive(50, closing=True).cut(170).drive(15).estimate.anchored
    assert robot.drive(2 * LAP, closing=True).finish().estimate.anchored
    assert [closure.stamp for closure in robot.retracted] == [wrong]
    assert max(robot.error, robot.map_error) < 0.05
    stamps, path = robot.estimator.path()
    spots = stamps // 10**8 + 170 * (stamps > wrong + 50 * 10**8)
    assert np.abs(path - [truth(spot) for spot in spots])[:, :2].max() < 0.05


def test_thinning_keeps_the_one_drive_that_joins_two_sessions():
    robot = Robot().drive(150, storing=True)
    robot.switch_on(200)
    robot.drive(150, storing=True).switch_on(20)
    gate = Gate(network := Network(robot.graph()), patience=3)

    def drive(frames, direction=1, closing=True):
        robot.direction = direction
        for _ in range(frames):
            assert judged(robot, gate, network, 0) if closing else robot.move()

    def shuttle(times):
        for direction in [1, -1] * times:
            drive(120, direction)

    shuttle(6)
    drive(120)
    drive(70, closing=False)
    shuttle(14)
    ends = network.node_of[0], network.node_of[len(robot.keyframes) - 1]
    nodes, before = len(network.nodes), network.route(*ends, [])
    network.thin(network.nodes.rows["odometry"])
    after = network.route(*ends, [])
    assert len(network.nodes) < nodes - 200
    assert after.pose == pytest.approx(before.pose, abs=0.1)
    assert np.trace(after.covariance) == pytest.approx(np.trace(before.covariance), rel=0.2)


def test_the_gate_stays_small_and_still_refuses_a_look_alike(robot):
    gate, sizes = Gate(network := Network(robot.graph()), patience=3), []
    for _ in range(8):
        for _ in range(LAP):
            assert judged(robot, gate, network, 0)
            if network.is_full:
                gate.note_thinning(network.thin(network.nodes.rows["odometry"]))
        sizes.append(len(network.nodes) + len(network.ties))
    assert sizes[-1] <= sizes[3] + 40  # unthinned, a lap adds 467
    assert not any(judged(robot, gate, network, 200) for _ in range(80))
    assert judged(robot, gate, network, 0)


def test_closures_at_one_spot_are_thinned_too(robot):
    network, tracks, closure = Network(robot.graph()), robot.move(), robot.closure()
    network.add_node(tracks)
    for stamp in range(robot.stamp, robot.stamp + 1000):
        network.add_closure(replace(closure, stamp=stamp))
    network.thin(network.nodes.rows["odometry"])
    assert len(network.ties) == 201
    last = replace(closure, stamp=stamp)
    np.testing.assert_equal(vars(network.closure(network.find(last))), vars(last))
    assert network.find(replace(closure, stamp=robot.stamp + 500)) is None
    assert network.route(closure.keyframe, network.head, []).pose == pytest.approx(closure.pose)


@given(st.integers(3, 40), st.integers(1, 500))
def test_a_bounded_path_is_evenly_spaced_from_the_first_frame_to_the_latest(most, frames):
    trail = Trail(most)
    for frame in range(frames):
        trail.add_step(frame, 0, np.array([frame, 0, 0]), np.zeros(3))
    stamps, poses = trail.path(np.zeros((1, 3)), None)
    assert min(frames, most // 2) <= len(stamps) <= most
    assert len(stamps) == frames or frames > most
    assert (stamps[0], stamps[-1]) == (0, frames - 1)
    assert len(set(np.diff(stamps[:-1]))) <= 1
    assert poses[:, 0].tolist() == stamps.tolist()
