"""What a robot senses: camera frames, their calibration, and wheel odometry.

Stamps are integer nanoseconds. Planar poses are arrays of x, y (metres) and heading (radians).
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from .arrays import Bytes, Floats
from .errors import InputError
from .resizing import resized, shrunk_size
from .settings import CameraSettings

SECOND = 1_000_000_000


@dataclass(frozen=True)
class Calibration:
    """A camera's intrinsics in pixels, with ROS's distortion models."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"

    @classmethod
    def from_field_of_view(cls, width: int, height: int, degrees: float) -> "Calibration":
        """An ideal pinhole with the given horizontal field of view."""
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    def resized(self, width: int, height: int) -> "Calibration":
        """The calibration of the same camera's image at another size."""
        across, down = width / self.width, height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * across,
            fy=self.fy * down,
            cx=(self.cx + 0.5) * across - 0.5,
            cy=(self.cy + 0.5) * down - 0.5,
        )

    def normalise(self, pixels: Floats) -> Floats:
        """Pixels (n, 2) as undistorted points (x/z, y/z) in the optical frame."""
        pixels = np.asarray(pixels, np.float64)
        if len(pixels) == 0 or (self.model != "equidistant" and not any(self.distortion)):
            return (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        undistort = cv2.fisheye.undistortPoints if self.model == "equidistant" else cv2.undistortPoints
        points = undistort(np.ascontiguousarray(pixels[:, None]), self.matrix, np.array(self.distortion))
        return np.asarray(points, np.float64).reshape(-1, 2)


@dataclass(frozen=True)
class Odometry:
    """One wheel-odometry reading: the robot's pose in the odometry frame, and its 3x3 covariance."""

    stamp: int
    pose: Floats
    covariance: Floats | None = None


@dataclass(frozen=True)
class Frame:
    """One grey image, with whatever else is known at its stamp.

    `image` holds `camera.views` cameras side by side, and `calibration` describes one of them.
    `mount` is the 4x4 pose of the camera's optical frame in the robot's frame.
    `odometry` is filled in by `motion.Synchroniser`.
    """

    image: Bytes
    stamp: int
    calibration: Calibration | None = None
    mount: Floats | None = None
    odometry: Odometry | None = None

    def bounded(self, camera: CameraSettings) -> "Frame":
        """This frame with no view longer than `camera.max_side`, its calibration rescaled to match."""
        if self.image.ndim != 2 or self.image.dtype != np.uint8:
            raise InputError(f"a frame must be 8-bit grey, not {self.image.dtype} of shape {self.image.shape}")
        height, width = self.image.shape[0], self.image.shape[1] // camera.views
        image, shrink = self.image, camera.max_side / max(height, width, 1)
        if shrink < 1:
            width, height = shrunk_size(width, height, shrink)
            image = resized(image, width * camera.views, height)
        calibration = self.calibration
        if calibration and (calibration.width, calibration.height) != (width, height):
            calibration = calibration.resized(width, height)
        return replace(self, image=image, calibration=calibration)
