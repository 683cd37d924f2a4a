"""A raw topic that does not get through."""

import itertools
import signal

import cv2
import numpy as np
from rig import BEST_EFFORT
from sensor_msgs.msg import CompressedImage, Image

from loop_closure_ensemble.frame import SECOND
from loop_closure_ensemble.nodes import outgoing
from loop_closure_ensemble.nodes.qos import PROFILES
from loop_closure_ensemble.sources.messages import stamp_of

PIXELS = np.full((48, 64), 90, np.uint8)
JPEG = cv2.imencode(".jpg", PIXELS)[1].tobytes()


class Driver:
    def __init__(self, rig, jpeg=JPEG):
        self.rig, self.jpeg, self.stamps = rig, jpeg, itertools.count(SECOND, SECOND)
        self.node = rig.start("camera")
        self.frames = rig.listen(Image, "loop_closure/frame")
        self.raw = rig.publisher(Image, "image")
        self.compressed = rig.publisher(CompressedImage, "image/compressed", wait=False)
        rig.until(lambda: self.send() and self.frames and self.status)

    @property
    def status(self):
        return self.rig.status("camera")

    def send(self, raw=True):
        header = outgoing.header(next(self.stamps), "lens")
        if raw:
            self.raw.publish(outgoing.image(header, PIXELS))
        self.compressed.publish(CompressedImage(header=header, format="jpeg", data=outgoing.octets(self.jpeg)))
        self.rig.spin(0.05)
        return header

    def burst(self):
        """Several images at once, as when a lost one has held up those behind it."""
        self.node.send_signal(signal.SIGSTOP)
        for _ in range(6):
            self.send()
        self.node.send_signal(signal.SIGCONT)
        self.rig.spin(0.3)
        return True


def test_a_raw_topic_that_keeps_being_held_up_gives_way_to_the_compressed_one(rig):
    driver = Driver(rig)
    rig.until(lambda: driver.burst() and driver.status["input"] == "jpeg")
    rig.until(lambda: not driver.raw.get_subscription_count())
    header = driver.send()
    rig.until(lambda: driver.frames[-1].header == header)
    assert (np.diff([stamp_of(frame) for frame in driver.frames]) > 0).all()
    assert driver.status["message"] == "OK"
    assert int(driver.status["dropped"]) >= 9
    assert "restamped" not in driver.status

    rig.node.destroy_publisher(driver.compressed)
    rig.until(driver.raw.get_subscription_count)


def test_one_stall_changes_nothing(rig):
    driver = Driver(rig)
    driver.burst()
    for _ in range(40):
        driver.send()
    assert int(driver.status["dropped"]) > 0
    assert (driver.status["input"], driver.status["message"]) == ("64x48 mono8", "OK")
    assert not driver.compressed.get_subscription_count()


def test_without_a_usable_compressed_topic_the_raw_one_is_kept_and_the_remedy_is_named(rig):
    driver = Driver(rig, jpeg=b"not a picture")
    rig.until(lambda: driver.burst() and f"FASTRTPS_DEFAULT_PROFILES_FILE={PROFILES}" in driver.status["message"])
    rig.until(lambda: driver.send() and driver.status["message"] == "OK")
    assert driver.status["input"] == "64x48 mono8"
    rig.until(lambda: not driver.compressed.get_subscription_count())


def test_a_raw_topic_of_which_nothing_arrives_gives_way_too(rig):
    driver = Driver(rig)
    rig.until(lambda: driver.send(raw=False) and driver.status["input"] == "jpeg")
    assert driver.status["topic"] == f"{rig.namespace}/image/compressed"


def test_frames_past_fast_dds_s_default_memory_arrive_without_being_sent_again(rig):
    side = 1600
    rig.start("camera", {"camera.max_side": side})
    frames = rig.listen(Image, "loop_closure/frame", BEST_EFFORT)
    images = rig.publisher(CompressedImage, "image/compressed")
    data = outgoing.octets(cv2.imencode(".jpg", np.zeros((side, side), np.uint8))[1].tobytes())

    def answered(second, patience):
        frames.clear()
        images.publish(CompressedImage(header=outgoing.header(second * SECOND, "lens"), format="jpeg", data=data))
        rig.spin(patience)
        return frames

    seconds = itertools.count(1)
    rig.until(lambda: answered(next(seconds), 1))
    for second in itertools.islice(seconds, 20):
        answered(second, 0)
        assert rig.until(lambda: frames)[-1].width == side
