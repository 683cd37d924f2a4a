"""The three nodes, as processes, beside a simulated robot that publishes in real time.

`python -m benchmarks ros` runs every part, and needs an idle machine: `live`, `start` and `drivers` (a few minutes
each), `rates`, and `soak` (30 minutes).
The part `quick-soak` sends an hour of the same laps, in grey, as fast as they are answered.
"""

import math
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import starmap, takewhile
from pathlib import Path

import cv2
import numpy as np

from loop_closure_ensemble.frame import SECOND, Frame, Odometry
from loop_closure_ensemble.nodes.stamps import RateLimit
from loop_closure_ensemble.pipeline import Pipeline
from loop_closure_ensemble.settings import Settings
from loop_closure_ensemble.simulation import Tour

from .common import MissingData, table, yardstick
from .ros_drivers import drivers
from .ros_rig import SIZE, Event, Run, empty_subscriber, megabytes, new_rig, spin_until, spread, watch

ROOT = Path(__file__).parent.parent
LAPS, PARKED = 1.6, 45
STARTS, SOAK_WINDOWS = 20, 6


def start_up(events: list[Event], stored: Path | None) -> float:
    """Seconds from starting the three nodes, beside a robot that is already running, to the first probabilities."""
    from rig import Robot

    with new_rig() as rig:
        robot = Robot(rig, colour=True, wait=False)
        parameters = {"map_file": shutil.copy(stored, rig.folder)} if stored else {}
        rig.spin(1)  # a robot that is itself just starting announces itself more often
        began = time.monotonic()
        for role in ("camera", "detector", "pose"):
            rig.start(role, parameters)
        for event in events:
            spin_until(rig, began + (event.stamp - events[0].stamp) / SECOND)
            robot.send(event)
            if robot.answers:
                return time.monotonic() - began
    return math.inf


def start() -> None:
    events = list(Tour(seed=11, laps=0.2, rate=30, size=SIZE, small=True))

    def row(name: str, stored: Path | None) -> tuple[object, ...]:
        starts = [start_up(events, stored) for _ in range(STARTS)]
        return name, statistics.median(starts), max(starts)

    with tempfile.TemporaryDirectory() as folder:
        stored = Path(folder, "map.db")
        with Pipeline(Settings(), stored) as pipeline:  # which also compiles the kernels
            deque(pipeline.run(Tour(seed=12, laps=2, rate=3)), maxlen=0)
            places = len(pipeline.detector.graph().keyframes)
        rows = starmap(row, [("New", None), (f"Stored, of {places} places", stored)])
        table(f"Start to first result, {STARTS} starts each", ["Map", "Median, s", "Worst, s"], rows)


def live() -> None:
    tour = Tour(seed=11, laps=LAPS, rate=30, size=SIZE, small=True, parked=PARKED, parked_at=LAPS)
    events = list(tour)
    stop = events[-1].stamp - (PARKED - 2) * SECOND  # two seconds to come to rest
    driving, parked = [e for e in events if e.stamp < stop - 2 * SECOND], [e for e in events if e.stamp >= stop]
    braking = events[len(driving) : len(events) - len(parked)]
    warm_up(driving)

    rows = []
    runs = ("Rate limit off", {"camera.max_rate": 0}, False), ("Defaults", {}, False), ("Defaults, watched", {}, True)
    for name, parameters, watched in runs:
        with new_rig() as rig:
            if watched:
                watch(rig)
            run = Run(rig, parameters)
            run.play(driving[:120])
            rows.append((f"{name}, 0.26 m/s", run.measure(driving[120:])))
            if not parameters:
                run.play(braking)
                rows.append((f"{name}, parked", run.measure(parked)))
    unit = yardstick([event.image for event in driving if isinstance(event, Frame)][::50])
    table(
        f"A {SIZE[0]}x{SIZE[1]} bgr8 camera and odometry, both at 30 Hz (yardstick {unit:.0f} ms on these frames)",
        [
            "Run",
            "Frames a second",
            "Closures",
            "Image to closure, median / p99 ms",
            "Image to probabilities, median / p99 ms",
            "% of a core: camera + detector + pose",
            "Longest tf gap, ms",
        ],
        [
            (
                name,
                found["rate"],
                len(found["closures"]),
                spread(found["closures"]),
                spread(found["answers"]),
                " + ".join(f"{share:.1f}" for share in found["cpu"]) + f" = {found['cpu'].sum():.1f}",
                found["tf gap"],
            )
            for name, found in rows
        ],
    )
    print(f"An rclpy node that only receives these images takes {empty_subscriber(parked):.1f}% of a core.\n")


def warm_up(events: Iterable[Event]) -> None:
    """Compile the kernels, as a user's first run does."""
    with tempfile.TemporaryDirectory() as folder, Pipeline(Settings(), Path(folder, "map.db")) as pipeline:
        next((step for step in pipeline.run(events) if step.detection.closure), None)
        pipeline.estimator.finish()


def rates() -> None:
    """The camera node's rate limit and the library, without the waiting."""

    def row(rate: int) -> tuple[object, ...]:
        tour, limit, settings = Tour(seed=13, laps=2, rate=rate, small=True), RateLimit(), Settings()
        events = (e for e in tour if isinstance(e, Odometry) or limit.admits(e.stamp, settings.camera.max_rate))
        with tempfile.TemporaryDirectory() as folder, Pipeline(settings, Path(folder, "map.db")) as pipeline:
            closures = [step.detection.closure for step in pipeline.run(events) if step.detection.closure]
            graph = pipeline.detector.graph()
        frames = np.searchsorted(tour.stamps, [closure.stamp for closure in closures])
        matches = np.searchsorted(tour.stamps, graph.stamps[[closure.keyframe for closure in closures]])
        stretches = {int(20 * (laps % 1)) for laps in tour.positions[frames]}
        return rate, len(graph.keyframes), len(closures), int((~tour.same_place(frames, matches)).sum()), len(stretches)

    header = ["Camera, Hz", "Places", "Closures", "Wrong", "Twentieths of the lap with a closure"]
    table("One two-lap tour filmed at several rates", header, map(row, (1, 2, 10, 30, 60)))


def soak(paced: bool = True) -> None:
    warm_up(Tour(seed=11, laps=1.5, rate=3, small=True))
    length, rate = (
        (30, 30) if paced else (60, Settings().camera.max_rate)
    )  # without pauses, every frame must be answered
    tour = Tour(seed=12, laps=0.4 * length, rate=rate, size=SIZE)
    events, start = iter(tour), int(tour.stamps[0])

    def rows(run: Run) -> Iterator[tuple[object, ...]]:
        for window in range(1, SOAK_WINDOWS + 1):
            minutes = window * length / SOAK_WINDOWS
            before = time.process_time()
            found = run.measure(takewhile(lambda event, end=start + minutes * 60 * SECOND: event.stamp < end, events))
            yield (
                minutes,
                found["rate"],
                spread(found["answers"]),
                10 * found["cpu"].sum() / found["rate"],
                1000 * (time.process_time() - before) / len(found["answers"]),
                " + ".join(f"{megabytes(node.pid):.1f}" for node in run.nodes),
                sum(file.stat().st_size for file in run.rig.folder.rglob("map.db*")) / 1e6,
                len(found["closures"]),
                " + ".join(run.rig.status(role)["dropped"] for role in ("camera", "detector", "pose")),
                run.rig.status("camera")["input"],
                found["camera gap"],
            )

    with new_rig() as rig:
        watch(rig)
        table(
            f"{length} minutes of laps by a {SIZE[0]}x{SIZE[1]} camera at {rate} Hz, watched as by rviz"
            + ("" if paced else ", without pauses"),
            [
                "Up to minute",
                "Frames a second",
                "Image to probabilities, median / p99 ms",
                "CPU ms a frame",
                "The simulator's, for scale",  # its work is steady, so it shows the machine's own drift
                "MB: camera + detector + pose",
                "Map, MB",
                "Closures",
                "Dropped so far: camera + detector + pose",
                "Input",
                "Longest pause of the simulated camera, ms",
            ],
            rows(Run(rig, {}, paced)),
        )


def main() -> None:
    if not find_spec("rclpy"):
        python = ROOT / ".venv-ros/bin/python"
        if not python.exists() or Path(sys.prefix) == python.parent.parent:
            raise MissingData("there is no ROS here: `make test-ros` builds an environment that has it")
        os.execv(python, [python, "-c", "from benchmarks.ros import main; main()", *sys.argv[1:]])
    sys.path.insert(0, str(ROOT / "test/ros"))
    cv2.setNumThreads(1)
    parts = {"live": live, "start": start, "drivers": drivers, "rates": rates, "soak": soak}
    names = sys.argv[1:] or list(parts)
    parts["quick-soak"] = partial(soak, paced=False)
    for name in names:
        if name not in parts:
            sys.exit(f"no part {name!r}; there are {', '.join(parts)}")
        parts[name]()
