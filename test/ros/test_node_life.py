"""Starting and stopping."""

import signal
from pathlib import Path

import pytest

from loop_closure_ensemble import nodes
from loop_closure_ensemble.nodes.qos import DISTRIBUTION

PROFILES = [Path(nodes.__file__).with_name(f"fastdds_{name}.xml") for name in sorted({"humble", DISTRIBUTION})]


@pytest.mark.parametrize("role", ["camera", "detector", "pose", "player"])
def test_ctrl_c_while_a_node_is_still_loading_ends_it_quietly(rig, role):
    process = rig.start(role, {"player.source": "tour:1"} if role == "player" else None)
    rig.until(lambda: "numpy" in Path(f"/proc/{process.pid}/maps").read_text())
    assert process.interrupt() == 0
    assert "Traceback" not in process.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_running_detector_that_is_asked_to_stop_leaves_its_map_as_one_file(rig, number):
    process = rig.start("detector")
    rig.until(lambda: rig.status("detector"))
    process.send_signal(number)
    assert process.wait(60) == 0
    assert [file.name for file in rig.folder.rglob("map.db*")] == ["map.db"]


@pytest.mark.parametrize(
    "profiles", [*PROFILES, Path(__file__).parents[2] / "config/fastdds_wifi.xml"], ids=lambda file: file.name
)
def test_fast_dds_accepts_the_profiles(rig, monkeypatch, profiles):
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(profiles))
    process = rig.start("camera")
    rig.until(lambda: rig.status("camera"))
    assert process.interrupt() == 0
    assert "Error" not in process.log
