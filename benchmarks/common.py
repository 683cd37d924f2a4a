"""What the benchmarks share: the data folder, the yardstick, and tables."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2

from loop_closure_ensemble.arrays import Bytes, Integers
from loop_closure_ensemble.evaluation.labels import read_labels
from loop_closure_ensemble.frame import Frame
from loop_closure_ensemble.heap import keep_freed_memory
from loop_closure_ensemble.sources import Source, open_source


class MissingData(Exception):
    """The recordings that a benchmark needs are not on this machine."""


def data(*parts: str) -> Path:
    """A path in the folder that LOOP_CLOSURE_DATA names."""
    folder = os.environ.get("LOOP_CLOSURE_DATA")
    if not folder or not Path(folder, *parts).exists():
        raise MissingData(f"set LOOP_CLOSURE_DATA to a folder that holds {Path(*parts)}")
    return Path(folder, *parts)


@dataclass(frozen=True)
class Recording:
    """A labelled sequence in the data folder, and the tolerance at which its closures are judged."""

    name: str
    tolerance: int
    join: int = 1

    def source(self) -> Source:
        return open_source(data(self.name, "images"), join=self.join)

    def frames(self) -> list[Frame]:
        return [event for event in self.source() if isinstance(event, Frame)]

    def labels(self) -> Integers:
        return read_labels(data(self.name, "truth.csv")).fitted(self.source().frames or 0, self.join)


RECORDINGS = {
    recording.name: recording
    for recording in (
        Recording("city_centre", tolerance=10, join=2),
        Recording("lip6_outdoor", tolerance=10),
        Recording("indoor", tolerance=3),
        Recording("gardens_day", tolerance=3),
        Recording("gardens_night", tolerance=3),
    )
}


def yardstick(images: Iterable[Bytes] | None = None, clock: Callable[[], float] = time.thread_time) -> float:
    """Mean milliseconds of OpenCV's 400-feature SIFT on one thread: the unit of every timing.

    Without `images`, it is measured on every 25th joined frame of City Centre.
    """
    if images is None:
        events = islice(RECORDINGS["city_centre"].source(), 0, None, 25)
        images = [event.image for event in events if isinstance(event, Frame)]
    sift, threads = cv2.SIFT.create(400), cv2.getNumThreads()
    cv2.setNumThreads(1)
    keep_freed_memory()  # or, by chance of what was imported, page faults may nearly double the time
    seconds = []
    for image in images:
        start = clock()
        sift.detectAndCompute(image, None)
        seconds.append(clock() - start)
    cv2.setNumThreads(threads)
    return 1000 * sum(seconds) / len(seconds)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known. Floats get three significant figures."""
    print(f"### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
    print(flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"
    return str(value)
