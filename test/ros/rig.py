"""Starts nodes as processes, and stands in for the robot and for whoever listens. The benchmark uses it too."""

import itertools
import os
import signal
import subprocess
import sys
import time
import warnings
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as PathMessage
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Classification
from visualization_msgs.msg import MarkerArray

from loop_closure_ensemble.frame import Frame
from loop_closure_ensemble.motion import Synchroniser
from loop_closure_ensemble.nodes import outgoing
from loop_closure_ensemble.nodes.qos import latched
from loop_closure_ensemble.settings import Settings
from loop_closure_ensemble.sources import messages

PATIENCE = 90  # seconds; only a failing test waits this long
BEST_EFFORT = qos_profile_sensor_data
RVIZ = yaml.safe_load((Path(__file__).parents[2] / "config/loop_closure.rviz").read_text())["Visualization Manager"]
DISPLAYED = {
    "Image": Image,
    "MarkerArray": MarkerArray,
    "Path": PathMessage,
    "PointCloud2": PointCloud2,
    "PoseArray": PoseArray,
    "PoseWithCovariance": PoseWithCovarianceStamped,
}
_rigs = itertools.count()


def displays():
    """The type, topic and QoS of everything that rviz subscribes to."""
    for display in (display for display in RVIZ["Displays"] if "Topic" in display):
        topic = display["Topic"]
        qos = QoSProfile(
            depth=topic["Depth"],
            reliability=ReliabilityPolicy[topic["Reliability Policy"].upper().replace(" ", "_")],
            durability=DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")],
        )
        yield DISPLAYED[display["Class"].partition("/")[2]], topic["Value"], qos


def keep_local():
    """Nothing that is published here may reach a real robot."""
    humble = os.environ.get("ROS_DISTRO") == "humble"
    os.environ.update({"ROS_LOCALHOST_ONLY": "1"} if humble else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"})
    os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)


def planar(pose):
    return np.array([pose.position.x, pose.position.y, 2 * np.arctan2(pose.orientation.z, pose.orientation.w)])


def planar_transform(stamped):
    t, q = stamped.transform.translation, stamped.transform.rotation
    return np.array([t.x, t.y, 2 * np.arctan2(q.z, q.w)])


class Process(subprocess.Popen):
    def __init__(self, command, log, environment):
        self.log_file = log
        with log.open("w") as file:
            super().__init__(command, stdout=file, stderr=file, env=environment)

    @property
    def log(self):
        return self.log_file.read_text()

    def interrupt(self):
        self.send_signal(signal.SIGINT)
        return self.wait(PATIENCE)


class Rig:
    """Each rig has a namespace of its own. `heard[topic]` lists what came on a topic given to `listen`."""

    def __init__(self, folder):
        keep_local()
        self.folder = Path(folder)
        self.namespace = f"/rig{os.getpid()}_{next(_rigs)}"
        self.nodes = []
        self.node = self.new_node("rig")
        self.executor = SingleThreadedExecutor(context=self.node.context)
        self.executor.add_node(self.node)
        self.processes = []
        self.heard, self.times = defaultdict(list), defaultdict(list)
        self.listen(DiagnosticArray, "/diagnostics")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.send_signal(signal.SIGINT)
        for process in self.processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGABRT)  # which writes its stack to the log
                process.wait()
                warnings.warn(f"{process.log_file.stem} did not stop on Ctrl-C:\n{process.log}", stacklevel=2)
        for node in self.nodes:
            node.destroy_node()
            rclpy.shutdown(context=node.context)

    def new_node(self, name):
        """A node with a context, and so with transport buffers, of its own, as if it were another process."""
        context = rclpy.Context()
        rclpy.init(args=[], context=context)
        self.nodes.append(rclpy.create_node(name, namespace=self.namespace, context=context))
        return self.nodes[-1]

    def start(self, role, parameters=None, remap=None, arguments=()):
        code = f"import sys; from loop_closure_ensemble.nodes import programs; sys.exit(programs.{role}())"
        command = [
            sys.executable,
            "-Xfaulthandler",
            "-c",
            code,
            "--ros-args",
            "-r",
            f"__ns:={self.namespace}",
            *map(str, arguments),
        ]
        for flag, pairs in (("-p", parameters), ("-r", remap)):
            for name, value in (pairs or {}).items():
                command += [flag, f"{name}:={value}"]
        log = self.folder / f"{role}{len(self.processes)}.log"
        self.processes.append(Process(command, log, os.environ | {"ROS_HOME": str(self.folder)}))
        return self.processes[-1]

    def start_all(self, parameters=None):
        """The camera, detector and pose nodes, once each has reported."""
        processes = [self.start(role, parameters) for role in ("camera", "detector", "pose")]
        self.until(lambda: all(self.status(role) for role in ("camera", "detector", "pose")))
        return processes

    def listen(self, kind, topic, qos=2000):
        def keep(message):
            self.heard[topic].append(message)
            self.times[topic].append(time.monotonic())

        self.node.create_subscription(kind, topic, keep, qos)
        return self.heard[topic]

    def publisher(self, kind, topic, qos=10, wait=True, node=None):
        publisher = (node or self.node).create_publisher(kind, topic, qos)
        if wait:
            self.until(publisher.get_subscription_count)
        return publisher

    def status(self, role):
        """A node's latest diagnostics as a dictionary, empty if there have been none."""
        for array in reversed(self.heard["/diagnostics"]):
            for status in array.status:
                if (status.name, status.hardware_id) == (f"loop_closure_{role}", self.namespace):
                    return {"message": status.message, "level": status.level} | {v.key: v.value for v in status.values}
        return {}

    def call(self, name, request=None, kind=Trigger):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        future = client.call_async(request or kind.Request())
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.executor.spin_once(left)

    def until(self, done, patience=PATIENCE):
        end = time.monotonic() + patience
        while not (result := done()):
            crashed = any(process.returncode == 1 or process.poll() == 1 for process in self.processes)
            if crashed or time.monotonic() > end:
                logs = "\n".join(f"--- {process.log_file.name}\n{process.log}" for process in self.processes)
                raise AssertionError(f"{'a node crashed' if crashed else 'timed out'}\n{logs}")
            self.executor.spin_once(0.02)
        return result


class Robot:
    """A live robot's topics. It is not our player, so the nodes do not go in lockstep with it.

    With `compressed`, its camera has a JPEG topic too, filled only while it is subscribed to, as by image_transport.
    """

    def __init__(self, rig, odometry_qos=500, colour=False, wait=True, compressed=False):
        self.rig, self.colour = rig, colour
        self.answers = rig.listen(Classification, "loop_closure/probabilities")
        self.static = rig.publisher(TFMessage, "tf_static", latched(), wait=False)
        self.odometry = rig.publisher(Odometry, "odom", odometry_qos, wait)
        driver = rig.new_node("camera_driver")
        self.info = rig.publisher(CameraInfo, "camera_info", wait=wait, node=driver)
        self.images = rig.publisher(Image, "image", wait=wait, node=driver)
        self.jpegs = compressed and rig.publisher(CompressedImage, "image/compressed", wait=False, node=driver)
        self.mounted = False
        self.twin = Synchroniser(Settings().motion)
        rig.spin(0.6 * wait)  # for the nodes to fit themselves to these publishers

    def send(self, event):
        if not isinstance(event, Frame):
            pose = outgoing.uncertain_pose(event.pose, None)
            header = outgoing.header(event.stamp, "odom")
            self.odometry.publish(Odometry(header=header, child_frame_id="base_footprint", pose=pose))
            return
        if not self.mounted and event.mount is not None:
            shift, turn = event.mount[:3, 3], messages.to_quaternion(event.mount)
            self.static.publish(outgoing.transform(outgoing.header(0, "base_footprint"), "optical", shift, turn))
            self.mounted = True
            self.rig.spin(0.2)
        header = outgoing.header(event.stamp, "optical")
        self.info.publish(outgoing.camera_info(header, event.calibration))
        pixels = cv2.cvtColor(event.image, cv2.COLOR_GRAY2BGR) if self.colour else event.image
        self.images.publish(outgoing.image(header, pixels))
        if self.jpegs and self.jpegs.get_subscription_count():
            data = outgoing.octets(cv2.imencode(".jpg", pixels)[1].tobytes())
            self.jpegs.publish(CompressedImage(header=header, format="jpeg", data=data))

    def drive(self, events):
        """As fast as the nodes answer, so that a busy machine drops nothing. An unanswered frame is passed over."""
        for event in events:
            self.send(event)
            for frame in self.twin.add(event):
                end = time.monotonic() + 3
                self.rig.until(lambda stamp=frame.stamp, end=end: self.answered(stamp) or time.monotonic() > end)

    def answered(self, stamp):
        return bool(self.answers) and messages.stamp_of(self.answers[-1]) == stamp
