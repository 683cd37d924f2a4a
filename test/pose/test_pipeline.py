"""Simulated tours through the whole system, at default settings."""

from dataclasses import replace

import numpy as np

from benchmarks.pose_logs import aligned_error
from loop_closure_ensemble import planar
from loop_closure_ensemble.frame import Odometry
from loop_closure_ensemble.motion import network
from loop_closure_ensemble.pipeline import Pipeline
from loop_closure_ensemble.settings import Settings
from loop_closure_ensemble.simulation import Tour
from loop_closure_ensemble.slam import backend


def drive(tour, path):
    with Pipeline(Settings(), path) as pipeline:
        return list(pipeline.run(tour)), pipeline.estimator


def misses(steps, tour, origin):
    """Metres between each live pose and the truth, in a map that began at the true pose `origin`."""
    poses = np.array([step.estimate.pose for step in steps])
    return np.hypot(*(poses - planar.between(origin, tour.truth(tour.stamps))).T[:2])


def test_a_tour_is_corrected_and_a_second_visit_with_another_camera_joins_its_map(tmp_path):
    tour = Tour(2, laps=1.3, rate=4, small=True, reset_at=0.5, odometry_delay=0.15)
    # As on a robot that has been running: odometry is far from its origin, and is first heard after the first frame.
    away = np.array([7, -3, 2.0])
    events = (replace(e, pose=planar.compose(away, e.pose)) if isinstance(e, Odometry) else e for e in tour)
    steps, estimator = drive(events, tmp_path / "map.db")
    truth = tour.truth(tour.stamps)
    assert aligned_error(estimator.path()[1], truth) < min(0.05, aligned_error(estimator.odometry_path()[1], truth) / 2)
    assert misses(steps, tour, truth[0])[-20:].max() < 0.08
    assert all(step.estimate.anchored for step in steps)

    particles, weights = estimator.particles()
    assert len(particles) == 100
    assert np.hypot(*(weights @ particles - steps[-1].estimate.pose)[:2]) < 0.02
    heights = estimator.landmarks()[:, 2]
    assert len(heights) > 50
    assert ((heights > -0.15) & (heights < 3.5)).mean() > 0.95

    visit = Tour(2, laps=0.3, rate=4, small=True, drive=1, start=0.4)
    steps, _ = drive(visit, tmp_path / "map.db")
    joined = next(n for n, step in enumerate(steps) if step.detection.closure)
    assert [step.estimate.anchored for step in steps] == [n >= joined for n in range(len(steps))]
    assert np.median(misses(steps, visit, truth[0])[joined:]) < 0.12


def test_lap_after_lap_closes_its_loops_while_the_graph_is_thinned(tmp_path, monkeypatch):
    for module in (network, backend):
        monkeypatch.setattr(module, "RECENT", 60)
    monkeypatch.setattr(network, "BATCH", 10)
    tour = Tour(2, laps=6, rate=2, small=True)
    steps, estimator = drive(tour, tmp_path / "map.db")
    last = steps[-len(steps) // 6 :]
    assert np.mean([step.detection.closure is not None for step in last]) > 0.9
    assert misses(steps, tour, tour.poses[0])[-len(last) :].max() < 0.2
    assert aligned_error(estimator.path()[1], tour.truth(tour.stamps)) < 0.06
    visits = len({step.detection.tracks.drift // network.SPACING for step in steps if step.detection.closure})
    assert len(estimator.pose_graph().poses) - len(estimator.keyframes()[0]) < 0.8 * visits


def test_a_kidnapped_robot_never_presents_its_old_pose_and_finds_itself(tmp_path):
    tour = Tour(3, laps=1.5, rate=4, small=True, kidnap_at=1.2, kidnap_by=0.4)
    steps, _ = drive(tour, tmp_path / "map.db")
    anchored = np.array([step.estimate.anchored for step in steps])
    assert 0 < (~anchored).sum() < 40
    assert anchored[-1]
    assert misses(steps, tour, tour.poses[0])[anchored].max() < 0.5


def test_a_robot_carried_off_just_after_starting_does_not_stay_lost(tmp_path):
    steps, _ = drive(Tour(3, laps=0.25, rate=3, small=True, kidnap_at=0.02), tmp_path / "map.db")
    assert any(step.detection.tracks.lost for step in steps)
    assert steps[-1].estimate.anchored


def test_identical_corridors_and_passers_by_close_no_wrong_loop(tmp_path):
    tour = Tour(8, laps=1.4, rate=4, small=True, look_alikes=True, people=3)
    detections = [step.detection for step in drive(tour, tmp_path / "map.db")[0]]
    pairs = np.array([(each.frame, each.hypothesis.frame) for each in detections if each.closure])
    assert any(each.reason == "impossible" for each in detections)
    assert len(pairs) > 20
    assert tour.same_place(*pairs.T).all()
