"""Notices when the camera and the wheels cannot both be right."""

import math
from enum import Enum

import numpy as np

from ..arrays import Floats

TOLERANCE = 0.25  # the share of a step by which the two may always differ
BREAKING = 0.3  # metres and radians of further difference, more than any ordinary slip
LOSS = 0.6  # the share of a step that it did not follow which is held against a camera not yet proved
SLIGHT = 0.02  # metres or radians that test nothing
CONTRARY = 0.12  # radians seen turning the wrong way, which show a camera to be upside down
UNGUIDED = 0.04  # radians of turn that flow can follow whatever the mount
PROOF = np.array([1.0, 0.5])  # metres, and radians, of agreement that show the mount to be about right


class Ruling(Enum):
    AGREED = "agreed"
    STRAINED = "strained"  # they differ, but so far no more than in a slip
    CARRIED = "carried"  # the robot moved without its wheels
    MISMOUNTED = "mismounted"  # the camera does not look where it is said to


class Referee:
    """Wheels only ever slip by turning too much. A camera that has proved itself may say so, and is believed."""

    def __init__(self) -> None:
        self._agreed = np.zeros(2)
        self._strain = self._driven = self._contrary = 0.0

    def vouches_for(self, wheels: Floats) -> bool:
        """Whether the camera should have followed a step. A wrong mount sends flow the wrong way in a turn."""
        return bool(self._agreed[1] > PROOF[1] or abs(wheels[2]) < UNGUIDED)

    def rule(self, wheels: Floats, camera: Floats, followed: bool | None) -> Ruling:
        """Judge one step, as the wheels gave it and as the camera mended it.

        `followed` says whether enough tracks lasted through it, and is None where none could be expected to.
        """
        travel, proved = _travel(wheels), self._agreed > PROOF
        slipped = np.clip(camera, np.minimum(wheels, 0), np.maximum(wheels, 0))
        gaps = _travel(camera - np.where(proved[[0, 0, 1]], slipped, wheels))
        if followed is False:
            gaps = np.maximum(gaps, travel * ~proved * LOSS)
        elif followed:
            self._agreed += travel * (travel > SLIGHT) * (gaps < TOLERANCE * travel)
            if not proved[1] and travel[1] > SLIGHT / 2:
                self._contrary = max(self._contrary - travel[1] * np.sign(wheels[2] * camera[2]), 0.0)
        self._strain = max(self._strain + float((gaps - TOLERANCE * travel).sum()), 0.0)
        self._driven += float(travel.sum())
        if self._strain == self._contrary == 0:
            self._driven = 0.0
            return Ruling.AGREED
        if self._strain < BREAKING and self._contrary < CONTRARY:
            return Ruling.STRAINED
        standing = self._driven < BREAKING / 3 and self._contrary < CONTRARY
        self._strain = self._driven = self._contrary = 0.0
        if standing:
            return Ruling.CARRIED
        self._agreed = np.zeros(2)
        return Ruling.CARRIED if proved.all() else Ruling.MISMOUNTED


def _travel(step: Floats) -> Floats:
    return np.array([math.hypot(step[0], step[1]), abs(step[2])])
