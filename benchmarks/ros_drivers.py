"""The camera node behind a driver whose Fast DDS has had to send 2 GB again, and so has stopped doing that promptly."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import cycle, islice
from multiprocessing import get_context

import numpy as np

from loop_closure_ensemble.frame import SECOND, Frame
from loop_closure_ensemble.simulation import Tour
from loop_closure_ensemble.sources.messages import stamp_of

from .common import table
from .ros_rig import SIZE, new_rig, spin_until, spread

MOST_IMAGES = 108_000  # an hour's worth
RATE, SECONDS = 30, 60
FRAMES = "loop_closure/frame"


def row(compressed: bool, profile: bool) -> tuple[object, ...]:
    from rig import Robot
    from sensor_msgs.msg import Image

    from loop_closure_ensemble.nodes.qos import PROFILES

    if profile:
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(PROFILES)
    tour = Tour(seed=11, laps=0.05, rate=3, size=SIZE, small=True)
    images = cycle([event for event in tour if isinstance(event, Frame)])
    with new_rig() as rig:
        rig.start("camera")
        frames, times = rig.listen(Image, FRAMES), rig.times[FRAMES]
        rig.until(lambda: rig.status("camera"))
        robot = Robot(rig, colour=True, wait=False, compressed=compressed)
        rig.spin(4)  # for discovery, at its slowest

        # Each image is sent when the last is answered, and stamped a second later so that the rate limit passes it.
        for count, image in enumerate(islice(images, MOST_IMAGES), 1):
            began = time.monotonic()
            robot.send(replace(image, stamp=count * SECOND))
            rig.until(lambda: frames).clear()
            if stalled := time.monotonic() - began > 2:
                break

        times.clear()
        began, sent = time.monotonic(), {}
        for number, image in enumerate(islice(images, RATE * SECONDS)):
            spin_until(rig, began + number / RATE)
            stamp = (count + 1) * SECOND + number * SECOND // RATE
            sent[stamp] = time.monotonic()
            robot.send(replace(image, stamp=stamp))
        return (
            count if stalled else f"none in {count}",
            len(frames) / SECONDS,
            spread([1000 * (arrived - sent[stamp_of(frame)]) for frame, arrived in zip(frames, times, strict=True)]),
            float(np.diff([began, *times, time.monotonic()]).max()),
            rig.status("camera")["input"],
        )


def drivers() -> None:
    def apart(*driver: bool) -> tuple[object, ...]:
        """Fast DDS reads its profile once in a process."""
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(row, *driver).result()

    kinds = {"Raw and compressed": (True, False), "Raw only": (False, False), "Raw only, our profile": (False, True)}
    table(
        f"A {SIZE[0]}x{SIZE[1]} bgr8 camera: {SECONDS} s at {RATE} Hz, after its first stall",
        [
            "Driver",
            "First stall, image",
            "Frames a second",
            "Image to frame, median / p99 ms",
            "Longest gap, s",
            "Input",
        ],
        ((name, *apart(*driver)) for name, driver in kinds.items()),
    )
