"""Follows points from one image to another by optical flow."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Bytes, Floats, Mask
from ..frame import Calibration
from ..resizing import shrunk_size

MAX_SIDE = 320  # flow is good to a fraction of a pixel, so a small image is enough
PATCH = 11  # pixels; larger patches slide as the view changes
ROUND_TRIP = 0.6  # pixels by which a point followed there and back may miss
LIKENESS = 14.0  # mean grey levels by which a followed patch may differ from the original
UNCHANGED = 2  # mean grey levels of difference that are only noise
GLANCE, ALIKE = (24, 18), 0.7  # the size at which images are compared at a glance, and the correlation of alike ones
BORDER = 5
SPACING = 14  # pixels between corners
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)


@dataclass(frozen=True)
class Picture:
    """A small copy of an image, evened out so that exposure does not matter, and its calibration."""

    image: Bytes
    calibration: Calibration

    @classmethod
    def of(cls, image: Bytes, calibration: Calibration) -> "Picture":
        if min(image.shape) < 2 * PATCH:
            image = np.zeros((2 * PATCH, 2 * PATCH), np.uint8)
        width, height = shrunk_size(image.shape[1], image.shape[0], MAX_SIDE / max(image.shape))
        small = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)
        # The added 8 grey levels keep the noise of dark parts from being raised to texture.
        even = cv2.divide(small + 8, cv2.blur(small, (41, 41)) + 8, scale=110, dtype=cv2.CV_8U)
        return cls(np.asarray(even, np.uint8), calibration.resized(width, height))

    def corners(self, count: int, taken: Floats, elsewhere: "Picture | None") -> Floats:
        """Up to `count` corners (n, 2), away from the pixels already `taken`.

        What looks the same in a picture of `elsewhere` is the robot's own body, or a caption, and is left out.
        """
        free = np.zeros_like(self.image)
        free[2 * BORDER : -2 * BORDER, 2 * BORDER : -2 * BORDER] = 1
        if elsewhere and elsewhere.image.shape == self.image.shape:
            same = cv2.blur(cv2.absdiff(self.image, elsewhere.image), (PATCH, PATCH)) < UNCHANGED
            free[cv2.dilate(same.view(np.uint8), np.ones((PATCH, PATCH), np.uint8)) > 0] = 0
        for x, y in taken.astype(int).tolist():
            cv2.circle(free, (x, y), SPACING, (0,), -1)
        found = cv2.goodFeaturesToTrack(self.image, count, 0.02, SPACING, mask=free, blockSize=5)
        return np.empty((0, 2)) if found is None else np.asarray(found, np.float64).reshape(-1, 2)

    def follow(self, pixels: Floats, other: "Picture", turn: Floats, check: bool = True) -> tuple[Floats, Mask]:
        """Where `pixels` (n, 2) are in `other`, and which were found.

        `turn` is the expected rotation from this camera's axes to the other's. `check` follows each point back again.
        """
        if len(pixels) == 0 or other.image.shape != self.image.shape:
            return pixels, np.zeros(len(pixels), bool)
        size = self.image.shape[::-1]
        warp = other.calibration.matrix @ turn @ np.linalg.inv(self.calibration.matrix)
        turned = np.asarray(cv2.warpPerspective(self.image, warp, size, borderMode=cv2.BORDER_REPLICATE), np.uint8)
        expected = np.column_stack([pixels, np.ones(len(pixels))]) @ warp.T
        start = (expected[:, :2] / np.maximum(expected[:, 2:], 1e-3)).astype(np.float32)
        end, found = _flow(turned, other.image, start, start, 3)
        if check:
            back, returned = _flow(other.image, turned, end, start, 1)
            found &= returned & (np.abs(back - start).max(axis=1) < ROUND_TRIP)
        return end.astype(np.float64), found & ((end >= BORDER) & (end < np.subtract(size, BORDER))).all(axis=1)


def differs(image: Bytes, other: Bytes) -> bool:
    """Whether two images show something else altogether, judged from a few hundred pixels."""
    if image.shape != other.shape or image.size == 0:
        return False
    first, second = (cv2.resize(each, GLANCE, interpolation=cv2.INTER_LINEAR) for each in (image, other))
    return bool(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED)[0, 0] < ALIKE)


def _flow(first: Bytes, second: Bytes, start: Floats, guess: Floats, levels: int) -> tuple[Floats, Mask]:
    end, status, unlike = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        start,
        guess.copy(),
        winSize=(PATCH, PATCH),
        maxLevel=levels,
        criteria=STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return np.asarray(end, np.float32).reshape(-1, 2), (status.ravel() == 1) & (unlike.ravel() < LIKENESS)
