"""camera_node: any camera's images in; grey frames of bounded size and rate out."""

import time
from collections import deque
from typing import Any

import cv2
from cv_bridge import CvBridge
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from .. import images
from ..arrays import Bytes
from ..errors import InputError
from ..frame import Calibration, Frame
from ..sources import messages, topics
from . import names, outgoing
from .feed import QUEUE, Feed
from .inlet import Inlet
from .node import LoopClosureNode
from .qos import latched
from .stamps import RateLimit, StampMender

JPEG_QUALITY = 80

# Bytes a pixel of the encodings that every version of cv_bridge passes through correctly, if rows are not padded.
_BRIDGED = {"mono8": 1, "rgb8": 3, "bgr8": 3, "rgba8": 4, "bgra8": 4}


class CameraNode(LoopClosureNode):
    def __init__(self) -> None:
        super().__init__("camera")
        self._bridge = CvBridge()
        self._mender, self._limit = StampMender(), RateLimit()
        self._calibration: Calibration | None = None
        self._waiting: deque[Any] = deque(maxlen=2 * QUEUE)
        self._input = ""
        self._frames = self.advertise(Image, names.FRAME, QUEUE)
        self._jpegs = self.advertise(CompressedImage, names.FRAME_JPEG, QUEUE)
        self._frame_info = self.advertise(CameraInfo, names.FRAME_INFO, latched())
        self._info = Inlet(self, "camera_info", [CameraInfo], 1)
        self._images = Feed(self, self._on_images)

    def reads(self, setting: str) -> bool:
        return setting in ("camera.views", "camera.max_side", "camera.max_rate")

    def tick(self) -> None:
        self._on_images()
        self._images.watch()
        if not self._info.heard:
            types = {name: kinds[0] for name, kinds in self.get_topic_names_and_types()}
            self._info.fit(*filter(None, [topics.info_topic(types, self._images.source)]))
        elif self._info.silence > 1:
            self._info.fit(self._info.source)

    def status(self) -> dict[str, Any]:
        return {
            "dropped": self._images.dropped,
            "topic": self._images.source,
            "input": self._input,
            "calibrated": self._calibration is not None,
        }

    def _on_images(self) -> None:
        lockstep = self.lockstep
        self._waiting += self._images.take(every=lockstep)
        if lockstep and not (self._frame_info.get_subscription_count() and self._is_heard()):
            return  # the detector is still starting
        while self._waiting:
            message = self._waiting.popleft()
            given = messages.stamp_of(message)
            stamp = self._mender.mend(given or self.get_clock().now().nanoseconds, time.monotonic_ns())
            if stamp != given:
                self.counts["restamped"] += 1
                self.get_logger().warning("Images have zero or repeated stamps, so they are stamped here.", once=True)
            if self._limit.admits(stamp, 0 if lockstep else self.settings.camera.max_rate):
                self._pass_on(message, stamp)
            else:
                self.counts["rate limited"] += 1

    def _is_heard(self) -> bool:
        return bool(self._frames.get_subscription_count() or self._jpegs.get_subscription_count())

    def _pass_on(self, message: Any, stamp: int) -> None:
        try:
            frame = Frame(self._grey(message), stamp, self._latest_calibration()).bounded(self.settings.camera)
        except InputError as error:
            self.counts["unreadable"] += 1
            self.complain("image", f"Cannot use the image on {self._images.source}: {error}.")
            return
        self.complain("image", None)
        header = outgoing.header(stamp, message.header.frame_id)
        self._frame_info.publish(outgoing.camera_info(header, frame.calibration))
        if self._frames.get_subscription_count():
            self._frames.publish(outgoing.image(header, frame.image))
        if self._jpegs.get_subscription_count():
            jpeg = cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
            self._jpegs.publish(
                CompressedImage(header=header, format="mono8; jpeg compressed mono8", data=outgoing.octets(jpeg))
            )
        self.counts["frames"] += 1

    def _grey(self, message: Any) -> Bytes:
        if isinstance(message, CompressedImage):
            self._input = message.format
            return messages.to_image(message)
        self._input = f"{message.width}x{message.height} {message.encoding}"
        row = message.width * _BRIDGED.get(message.encoding, 0)
        if message.step == row and 0 < row * message.height == len(message.data) and not message.is_bigendian:
            # Passthrough only: a cv_bridge built for NumPy 1 crashes in any conversion under NumPy 2.
            return images.to_grey(self._bridge.imgmsg_to_cv2(message, "passthrough"), message.encoding)
        return messages.to_image(message)

    def _latest_calibration(self) -> Calibration | None:
        for info in self._info.take()[-1:]:
            try:
                self._calibration = messages.to_calibration(info, messages.is_rectified(self._images.source))
                self.complain("calibration", None)
            except InputError as error:
                self._calibration = None
                self.complain("calibration", f"Using camera.field_of_view, not {self._info.source}: {error}.")
        return self._calibration
