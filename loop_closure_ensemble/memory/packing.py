"""A place's arrays as the blobs that a map holds. docs/map.md describes them; any change here is a new format."""

import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from ..arrays import Bytes, Floats, Records
from ..graph import LANDMARK
from ..resizing import shrunk
from ..words.codebook import ENTRY, Bag

WORD = np.dtype([("member", "u1"), ("word", "<u2"), ("count", "u1")])
# `root` is the lower triangle of the covariance's Cholesky factor, which stays a covariance however it is rounded.
STORED_LANDMARK = np.dtype([("keypoint", "<i2"), ("position", "<f2", 3), ("root", "<f2", 6)])
LOWER = np.tril_indices(3)
FARTHEST = 60_000  # metres that half precision holds
WIDEST_RAY = 30.0  # the tangent of 88 degrees
THUMBNAIL_AREA = 160 * 120
THUMBNAIL_QUALITY = 50


def deflate(records: Records) -> bytes:
    """Every record's first byte, then every second byte and so on, compressed: like bytes then lie together."""
    planes = np.frombuffer(records.tobytes(), np.uint8).reshape(-1, records.itemsize).T
    compressor = zlib.compressobj(memLevel=5, strategy=zlib.Z_RLE)
    return compressor.compress(planes.tobytes()) + compressor.flush()


def inflate(blob: bytes, dtype: np.dtype) -> Records:
    return np.frombuffer(zlib.decompress(blob), np.uint8).reshape(dtype.itemsize, -1).T.copy().ravel().view(dtype)


def pack_bags(bags: Sequence[Bag]) -> tuple[bytes, bytes]:
    """Every member's words, and their signatures."""
    entries = np.frombuffer(b"".join(bag.tobytes() for bag in bags), ENTRY)
    words = np.empty(len(entries), WORD)
    words["member"] = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    words["word"], words["count"] = entries["word"], entries["count"]
    return deflate(words), entries["signature"].tobytes()


def unpack_bags(blob: bytes, signatures: bytes, members: int) -> list[Bag]:
    words = inflate(blob, WORD)
    entries = np.empty(len(words), ENTRY)
    entries["word"], entries["count"] = words["word"], words["count"]
    entries["signature"] = np.frombuffer(signatures, "<u8")
    ends = words["member"].searchsorted(np.arange(members + 1, dtype=np.uint8)).tolist()
    return [entries[ends[member] : ends[member + 1]] for member in range(members)]


def pack_rays(rays: Floats) -> tuple[float, bytes]:
    """A unit, and the rays as 16-bit multiples of it: as fine as the keypoints that they came from."""
    rays = np.where(np.isnan(rays), 0, rays).clip(-WIDEST_RAY, WIDEST_RAY)
    unit = float(np.abs(rays).max(initial=1e-6)) / 32767
    return unit, np.rint(rays / unit).astype("<i2").tobytes()


def unpack_rays(unit: float, blob: bytes) -> Floats:
    return np.frombuffer(blob, "<i2").reshape(-1, 2) * np.float32(unit)


def pack_landmarks(landmarks: Records) -> bytes:
    if not len(landmarks):
        return b""
    covariances = landmarks["covariance"].astype(np.float64)
    # Single precision can leave a very thin ellipsoid slightly less than flat.
    slack = 1e-6 * np.trace(covariances, axis1=1, axis2=2)[:, None, None] + 1e-14
    stored = np.empty(len(landmarks), STORED_LANDMARK)
    stored["keypoint"], stored["position"] = landmarks["keypoint"], landmarks["position"].clip(-FARTHEST, FARTHEST)
    stored["root"] = np.linalg.cholesky(covariances + slack * np.eye(3))[:, LOWER[0], LOWER[1]]
    return stored.tobytes()


def unpack_landmarks(blob: bytes) -> Records:
    stored = np.frombuffer(blob, STORED_LANDMARK)
    landmarks = np.empty(len(stored), LANDMARK)
    if len(stored):
        roots = np.zeros((len(stored), 3, 3), np.float32)
        roots[:, LOWER[0], LOWER[1]] = stored["root"]
        landmarks["keypoint"], landmarks["position"] = stored["keypoint"], stored["position"]
        landmarks["covariance"] = roots @ roots.swapaxes(1, 2)
    return landmarks


def pack_matrix(matrix: Floats) -> bytes:
    return matrix.astype("<f8").tobytes()


def unpack_matrices(blobs: Sequence[bytes], size: int) -> Floats:
    """(n, size, size)."""
    return np.frombuffer(bytearray().join(blobs), "<f8").reshape(len(blobs), size, size)


def pack_thumbnail(image: Bytes) -> bytes:
    small = shrunk(image, (THUMBNAIL_AREA / image.size) ** 0.5)
    return bytes(cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, THUMBNAIL_QUALITY))[1].tobytes())


def unpack_thumbnail(jpeg: bytes) -> Bytes:
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE) if jpeg else None
    if image is None:
        raise ValueError("not a JPEG")
    return np.asarray(image, np.uint8)
