"""What the detector and pose nodes say to each other, and its form as bytes.

A message is JSON followed by the bytes of its arrays. Only the records named here can be built from one.
"""

import json
import math
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from ..arrays import Floats, Integers
from ..errors import InputError
from ..graph import Closure, Correction, Graph, Keyframe, Link, Tracks

LIKELIEST = 5  # places named for each frame
QUEUE = 200  # messages; a pose node further behind than this starts again from a snapshot


@dataclass(frozen=True)
class Snapshot:
    """The stored graph, from which the pose node starts afresh. Steps of this `epoch` follow, numbered from 1."""

    epoch: int
    graph: Graph
    lockstep: bool


@dataclass(frozen=True)
class Step:
    """One frame's news, with the likeliest `places` for drawing. Without `tracks`, it asks for a last smoothing."""

    epoch: int
    number: int
    tracks: Tracks | None = None
    keyframe: Keyframe | None = None
    closure: Closure | None = None
    state: str = ""
    places: Integers | None = None
    probabilities: Floats | None = None
    answer: bool = False


@dataclass(frozen=True)
class Tiers:
    """The keyframes in short-term and in working memory. The rest are in long-term memory."""

    short_term: Integers
    working: Integers


@dataclass(frozen=True)
class Request:
    """The pose node wants a snapshot. It repeats the same `token` until it has one."""

    token: int


@dataclass(frozen=True)
class Reply:
    """What the pose node made of a step."""

    epoch: int
    number: int
    correction: Correction | None


_RECORDS: dict[str, type] = {
    record.__name__: record
    for record in (Snapshot, Step, Tiers, Request, Reply, Closure, Correction, Graph, Keyframe, Link, Tracks)
}
_described = cache(dtype_to_descr)


def encode(record: object) -> bytes:
    arrays = bytearray()

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            start = len(arrays)
            arrays.extend(value.tobytes())
            return {"": "array", "type": _described(value.dtype), "shape": value.shape, "start": start}
        if is_dataclass(value):
            return {"": type(value).__name__} | {field.name: getattr(value, field.name) for field in fields(value)}
        return value.item()

    return json.dumps(record, default=plain).encode() + b"\0" + arrays


def decode(data: bytes) -> Any:
    text, _, arrays = data.partition(b"\0")

    def built(entries: dict[str, Any]) -> Any:
        name = entries.pop("")
        if name == "array":
            kind, shape = descr_to_dtype(entries["type"]), entries["shape"]
            return np.frombuffer(arrays, kind, math.prod(shape), entries["start"]).reshape(shape).copy()
        return _RECORDS[name](**{key: tuple(v) if isinstance(v, list) else v for key, v in entries.items()})

    try:
        return json.loads(text, object_hook=built)
    except (KeyError, TypeError, ValueError):
        raise InputError("Cannot read the other node's message: is the same version installed on each host?") from None
