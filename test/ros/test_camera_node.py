import cv2
import numpy as np
import pytest
from rig import BEST_EFFORT, Rig
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import String

from loop_closure_ensemble.frame import SECOND, Calibration
from loop_closure_ensemble.nodes import outgoing
from loop_closure_ensemble.sources.messages import stamp_of

# A smooth ramp, so that a Bayer mosaic of it is the ramp itself.
GREY = np.add.outer(np.arange(48), 3 * np.arange(64)).astype(np.uint8)
FLAT = np.full_like(GREY, 128)
OPAQUE = np.full_like(GREY, 255)
BUFFERS = {
    "mono8": GREY,
    "mono16": GREY.astype("<u2") * 257,
    "rgb8": np.dstack([GREY] * 3),
    "bgr8": np.dstack([GREY] * 3),
    "rgba8": np.dstack([GREY] * 3 + [OPAQUE]),
    "bgra8": np.dstack([GREY] * 3 + [OPAQUE]),
    "yuv422_yuy2": np.dstack([GREY, FLAT]),
    "yuv422": np.dstack([FLAT, GREY]),
    "nv21": np.vstack([GREY, FLAT[:24]]),
    "bayer_rggb8": GREY,
}


def raw(stamp, pixels=GREY, encoding="mono8", padding=0, height=None):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    return Image(
        header=outgoing.header(stamp, "lens"),
        height=height or len(pixels),
        width=pixels.shape[1],
        encoding=encoding,
        step=rows.shape[1],
        data=outgoing.octets(rows.tobytes()),
    )


def pixels_of(frame):
    assert frame.encoding == "mono8"
    return np.frombuffer(frame.data, np.uint8).reshape(frame.height, frame.width).astype(int)


def connect(rig, **parameters):
    rig.start("camera", parameters)
    frames = rig.listen(Image, "loop_closure/frame")
    rig.until(lambda: rig.status("camera"))
    return frames


def answer(rig, publisher, message):
    """The frame that the node makes of a message."""
    frames = rig.heard["loop_closure/frame"]
    frames.clear()
    publisher.publish(message)
    return rig.until(lambda: frames)[-1]


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("camera")) as rig:
        connect(rig, **{"camera.max_rate": 0})
        rig.images, rig.stamps = rig.publisher(Image, "image"), iter(range(SECOND, 10**15, SECOND))
        yield rig


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("encoding", BUFFERS)
def test_every_encoding_gives_the_same_grey_frame_with_its_stamp(camera, encoding, padding):
    stamp = next(camera.stamps)
    frame = answer(camera, camera.images, raw(stamp, BUFFERS[encoding], encoding, padding, len(GREY)))
    assert np.abs(pixels_of(frame) - GREY)[1:-1, 1:-1].max() <= 1
    assert (stamp_of(frame), frame.header.frame_id) == (stamp, "lens")


def test_red_and_blue_are_not_swapped(camera):
    first = np.dstack([OPAQUE, 0 * GREY, 0 * GREY])
    greys = [pixels_of(answer(camera, camera.images, raw(next(camera.stamps), first, e))) for e in ("rgb8", "bgr8")]
    assert [grey[0, 0] for grey in greys] == [76, 29]


def test_4k_is_shrunk_and_its_calibration_with_it(camera):
    infos = camera.listen(CameraInfo, "loop_closure/frame_info")
    lens = Calibration(3840, 2160, 3000, 3000, 1919.5, 1079.5)
    camera.publisher(CameraInfo, "camera_info").publish(outgoing.camera_info(outgoing.header(1, "lens"), lens))
    camera.spin(0.5)
    frame = answer(camera, camera.images, raw(next(camera.stamps), np.zeros((2160, 3840, 3), np.uint8), "bgr8"))
    info = camera.until(lambda: infos)[-1]
    assert (frame.width, frame.height, info.width, info.height) == (640, 360, 640, 360)
    assert info.k == pytest.approx([500, 0, 319.5, 0, 500, 179.5, 0, 0, 1])


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"encoding": "32FC1"}, "'32FC1' is not"), ({"height": 99}, "too few"), ({"width": 0}, "empty")],
)
def test_an_unusable_image_is_reported_and_the_next_is_used(camera, change, cause):
    message = raw(next(camera.stamps))
    for name, value in change.items():
        setattr(message, name, value)
    camera.images.publish(message)
    camera.until(lambda: cause in camera.status("camera")["message"])
    assert answer(camera, camera.images, raw(next(camera.stamps))).width == 64


@pytest.mark.parametrize("stamp", [0, 10**18])
def test_zero_or_frozen_stamps_become_rising_ones(camera, stamp):
    stamps = [stamp_of(answer(camera, camera.images, raw(stamp))) for _ in range(4)]
    assert stamps[0] > 0
    assert (np.diff(stamps) > 0).all()


def test_with_simulated_time_unstamped_images_get_the_bag_s_clock(rig):
    connect(rig, use_sim_time=True)
    clock, images = rig.publisher(Clock, "/clock"), rig.publisher(Image, "image")
    rig.spin(1)  # for the node to fit itself to the publisher

    def restamped():
        clock.publish(Clock(clock=outgoing.header(5000 * SECOND, "").stamp))
        rig.spin(0.2)
        return stamp_of(answer(rig, images, raw(0)))

    rig.until(lambda: 5000 * SECOND <= restamped() < 5100 * SECOND)


def test_a_camera_may_stop_and_return_with_another_qos_type_or_transport(rig):
    connect(rig)

    def compressed(stamp, suffix):
        data = outgoing.octets(cv2.imencode(suffix, BUFFERS["bgr8"])[1].tobytes())
        return CompressedImage(header=outgoing.header(stamp, "lens"), format=suffix[1:], data=data)

    cameras = [
        ("image", BEST_EFFORT, raw(SECOND)),
        ("image", 10, raw(2 * SECOND)),
        ("image/compressed", BEST_EFFORT, compressed(3 * SECOND, ".jpg")),
        ("image", 10, compressed(4 * SECOND, ".png")),
    ]
    for topic, qos, message in cameras:
        publisher = rig.publisher(type(message), topic, qos)
        rig.spin(0.8)
        assert np.abs(pixels_of(answer(rig, publisher, message)) - GREY).max() <= 3
        (subscription,) = rig.node.get_subscriptions_info_by_topic(publisher.topic_name)
        assert subscription.qos_profile.reliability == publisher.qos_profile.reliability
        rig.node.destroy_publisher(publisher)


def test_silence_is_explained_with_the_topics_that_do_exist(rig):
    rig.publisher(Image, "front/image_raw", wait=False)
    node = rig.start("camera")
    rig.until(lambda: f"No image on {rig.namespace}/image for 5 s: nothing publishes it" in node.log)
    assert f"{rig.namespace}/front/image_raw" in node.log
    rig.until(lambda: rig.status("camera").get("level") == b"\1")

    wrong = rig.publisher(String, "image", wait=False)
    rig.until(lambda: "it carries std_msgs/msg/String" in rig.status("camera")["message"])
    rig.node.destroy_publisher(wrong)
    images = rig.publisher(Image, "image", BEST_EFFORT)
    rig.until(lambda: "best-effort QoS" in rig.status("camera")["message"])

    images.publish(raw(SECOND))
    rig.until(lambda: rig.status("camera")["message"] == "OK")
    assert node.interrupt() == 0
