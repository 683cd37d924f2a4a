"""Resizing a grey image quickly, without aliasing."""

import cv2
import numpy as np

from .arrays import Bytes


def resized(image: Bytes, width: int, height: int) -> Bytes:
    """OpenCV averages areas quickly only at whole ratios, so this first interpolates to a multiple of the size."""
    across, down = max(round(image.shape[1] / width), 1), max(round(image.shape[0] / height), 1)
    if max(across, down) > 2:
        return resized(resized(image, image.shape[1] // min(across, 2), image.shape[0] // min(down, 2)), width, height)
    if image.shape != (down * height, across * width):
        image = np.asarray(cv2.resize(image, (across * width, down * height), interpolation=cv2.INTER_LINEAR), np.uint8)
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def shrunk(image: Bytes, scale: float) -> Bytes:
    """The image at `scale`, if that makes it smaller."""
    return resized(image, *shrunk_size(image.shape[1], image.shape[0], scale))


def shrunk_size(width: int, height: int, scale: float) -> tuple[int, int]:
    return (width, height) if scale >= 1 else (max(round(width * scale), 1), max(round(height * scale), 1))
