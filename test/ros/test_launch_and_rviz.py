"""The package as colcon builds it, its launch files and its rviz configuration."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rig import RVIZ, displays
from sensor_msgs.msg import Image
from visualization_msgs.msg import Marker, MarkerArray

from loop_closure_ensemble.settings.loading import fields, load_settings

ROOT = Path(__file__).parents[2]
PACKAGE = "loop_closure_ensemble"
LAUNCH_FILES = sorted(ROOT.glob("launch/*.xml"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The package's prefix in a colcon workspace."""
    workspace = tmp_path_factory.mktemp("workspace")
    shutil.copytree(
        ROOT, workspace / "src" / PACKAGE, ignore=shutil.ignore_patterns(".*", "out", "*.egg-info", "*.nb?")
    )
    subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=workspace, check=True)
    return workspace / "install" / PACKAGE


def elements(file):
    """Those of a launch file, and of the files it includes."""
    for element in ElementTree.parse(file).iter():
        yield element
        if element.tag == "include":
            yield from elements(ROOT / element.get("file").partition(")/")[2])


def test_colcon_installs_nodes_that_run_and_the_vocabulary(installed):
    assert (installed / "share/ament_index/resource_index/packages" / PACKAGE).exists()
    assert list(installed.rglob("words/*.npz"))
    program = installed / "lib" / PACKAGE / "loop-closure"
    command = ["sh", "-c", f'. "{installed.parent}/setup.sh" && "{program}" --help']
    assert subprocess.run(command, capture_output=True, cwd=installed.parent).returncode == 0


@pytest.mark.parametrize("file", LAUNCH_FILES, ids=lambda file: file.name)
def test_a_launch_file_names_only_what_exists(file, installed):
    everything = list(elements(file))
    text = " ".join(value for element in everything for value in element.attrib.values())
    arguments = {element.get("name") for element in everything if element.tag in ("arg", "let")}
    assert set(re.findall(r"\$\(var (\w+)\)", text)) <= arguments
    assert {"namespace", "map_file", "mode", "use_sim_time", "rviz", "camera", "detector", "pose"} <= arguments
    for path in re.findall(r"find-pkg-share \w+\)/(\S+)", text):
        assert (installed / "share" / PACKAGE / path).is_file()

    known = {setting.name.removeprefix("ros.") for setting in fields()} | {"config", "use_sim_time"}
    for node in (element for element in everything if element.tag == "node" and element.get("pkg") == PACKAGE):
        assert os.access(installed / "lib" / PACKAGE / node.get("exec"), os.X_OK)
        assert {parameter.get("name") for parameter in node.iter("param")} <= known


def test_the_turtlebot_3_s_settings_load():
    assert load_settings(ROOT / "config/turtlebot3.yaml").camera.x == 0.076


def test_package_xml_declares_every_ros_package_that_the_nodes_import():
    source = " ".join(file.read_text() for file in (ROOT / PACKAGE / "nodes").glob("*.py"))
    imported = set(re.findall(r"(?:from|import) (rclpy|cv_bridge|\w+_(?:msgs|srvs|interfaces))\b", source))
    assert imported <= {element.text for element in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}


def test_every_topic_that_rviz_shows_or_launch_remaps_is_live(rig, offline):
    shown = {topic: rig.listen(kind, topic, qos) for kind, topic, qos in displays()}
    rig.start_all({"memory.working_size": 25})
    player = rig.start("player", {"player.source": offline.bag})
    rig.until(lambda: player.poll() == 0 and all(shown.values()))

    def drawn():
        return {marker.ns for marker in shown["loop_closure/graph"][-1].markers if marker.action == Marker.ADD}

    rig.until(lambda: drawn() >= {"working", "long_term", "closures", "belief", "state"}, patience=20)
    assert shown["loop_closure/landmarks"][-1].width > 100
    frames = {heard[-1].header.frame_id for heard in shown.values() if not isinstance(heard[-1], Image | MarkerArray)}
    assert frames == {RVIZ["Global Options"]["Fixed Frame"]}

    remapped = {e.get("from") for file in LAUNCH_FILES for e in elements(file) if e.tag in ("remap", "set_remap")}
    tools = {tool["Topic"]["Value"] for tool in RVIZ["Tools"] if "Topic" in tool}
    for topic in remapped - {"/tf", "/tf_static"} | tools:
        listeners = rig.node.get_subscriptions_info_by_topic(f"{rig.namespace}/{topic}")
        assert any(listener.node_name.startswith("loop_closure_") for listener in listeners), topic
