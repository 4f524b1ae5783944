"""The doctor, on the simulator with its topics renamed, and on robots with faults."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Float64MultiArray, String

from harness import Base
from processes import PROGRAMS, Process, wait_for

RENAMED = {
    "cmd_vel": "wheels/go",
    "odom": "wheels/where",
    "scan": "beams",
    "image_raw": "eye/picture",
    "camera_info": "eye/camera_info",
    "joint_states": "limbs",
    "robot_description": "body/urdf",
    "head_controller/joint_trajectory": "neck/go",
}


def doctor(robot, *arguments):
    command = [PROGRAMS / "doctor", "--namespace", robot.namespace, *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=120, env=os.environ | robot.env
    )


def lines(result):
    """Verdicts and texts, by subject."""
    assert result.returncode == 0, result.stderr
    found = {}
    for verdict, subject, text in (
        line.split(maxsplit=2) for line in result.stdout.split("\n\n")[0].splitlines()
    ):
        found[subject] = f"{found.get(subject, '')} {verdict}: {text}".strip()
    return found


def test_its_configuration_alone_drives_the_simulator_and_moves_its_head(robot):
    robot.configure(sim={"stamped": True, "depth": "16UC1"})
    truths = robot.truths = robot.listen(String, "sim/truth")
    robot.spawn("sim", [f"{old}:={new}" for old, new in RENAMED.items()])
    wait_for(lambda: truths, "the simulator", 60)
    file = robot.folder / "robot.yaml"
    (robot.folder / "sway-parameters.json").write_text('{"enabled": false}')
    found = lines(doctor(robot, "--write", file, "--data-dir", robot.folder))
    assert "enabled is false, as set in an earlier run" in found["sway"]
    assert "640x480 rgb8" in found["camera"] and "TwistStamped" in found["base"]
    assert "turned 90 degrees" in found["lidar"] and "head_pan to pan" in found["gimbal"]
    assert "WRONG" not in found["odometry"] + found["controller"] + found["joints"]
    assert "No provider's key" in found["model"]
    truth = robot.truth()
    assert abs(truth["x"]) < 0.001 and abs(truth["joints"]["head_pan"]) < 0.001
    written = yaml.safe_load(file.read_text())["/**/perception"]["ros__parameters"]
    assert written == {
        "camera.topic": "eye/picture",
        "camera.field_of_view_deg": 75,
        "camera.trust_field_of_view": False,
        "depth.topic": "depth/image_raw",
    }
    assert "0.83 m above base_link" in found["mount"] and "75 degrees" in found["lens"]
    assert found["drops"].startswith("ok: The depth camera")
    assert "exists" in doctor(robot, "--write", file).stderr

    robot.files.insert(0, file)
    robot.has_camera = True
    robot.start(motion=None, perception=None, skill_bridge=None)
    wait_for(lambda: robot.bodies[-1].has_base and robot.bodies[-1].has_gimbal, "the body")
    robot.wait_until_it_can_move("Movement.drive(0); Camera.look('center')")
    told = robot.run(
        "Movement.drive(20); Animation.play('shake'); Camera.look('up'); Camera.look('left')"
    )
    truth, pans = robot.truth(), [json.loads(each.data)["joints"]["head_pan"] for each in truths]
    assert not robot.errors, told
    assert robot.model.requests[-1].picture and abs(truth["x"] - 0.2) < 0.03
    assert min(pans) < -0.2
    wait_for(lambda: robot.truth()["joints"]["head_pan"] > 0.9, "the head to turn")
    wait_for(lambda: robot.truth()["joints"]["head_tilt"] < -0.4, "the head to tilt")
    assert "only when a person asks" in robot.run_unasked("Servo.setPosition('arm_shoulder', 80)")
    assert "failed" not in robot.run_unasked("Camera.look('center')")
    assert abs(robot.truth()["joints"]["arm_shoulder"]) < 0.05
    assert not any("There is no parameter" in node.log() for node in robot.nodes.values())


def test_it_says_what_is_wrong_and_the_cure(robot, start):
    Base(robot, odometry=False).add_lidar(wall=2.0, frame="laser")
    robot.publish(Image, "image_raw", lambda: None, qos=qos_profile_sensor_data)
    start()
    found = lines(doctor(robot, "--write", robot.folder / "robot.yaml"))
    assert f'model.base_url: "{robot.model.url}"' in (robot.folder / "robot.yaml").read_text()
    assert found["camera"].startswith("WRONG") and "make it reliable" in found["camera"]
    assert "WRONG: TF does not join laser to base_link" in found["lidar"]
    assert found["odometry"].startswith("absent") and found["controller"].startswith("absent")
    assert found["model"].startswith("ok") and "lists 2 models" in found["model"]
    assert found["drops"].startswith("absent") and "level_floor" in found["drops"]


def test_a_cloud_is_a_lidar(robot):
    Base(robot)
    robot.camera()
    cloud = PointCloud2()
    cloud.header.frame_id = "base_link"
    robot.publish(PointCloud2, "velodyne_points", lambda: cloud, rate=10)
    found = lines(doctor(robot, "--write", robot.folder / "robot.yaml"))
    assert 'lidar.topic: "velodyne_points"' in (robot.folder / "robot.yaml").read_text()
    assert "WRONG" not in found["lidar"] and found["drops"].startswith("ok: The lidar's cloud")


def test_a_slow_camera_a_doubtful_controller_a_gripper_and_a_namespace(robot, stand_in):
    robot.env |= stand_in
    command = [sys.executable, Path(__file__).parents[1] / "motion/gripper.py", robot.namespace]
    robot.nodes["hand"] = Process(command, robot.folder / "hand.log", stand_in)
    hand = f"{robot.namespace}/hand/gripper_cmd/_action/status"
    wait_for(lambda: robot.probe.count_publishers(hand), "the gripper")
    robot.camera(rate=0.25)
    robot.listen(Float64MultiArray, "arm/commands")
    file = robot.folder / "my robot.yaml"
    result = doctor(robot, "--write", file)
    written = {
        node: part["ros__parameters"] for node, part in yaml.safe_load(file.read_text()).items()
    }
    hertz = float(re.search(r"([\d.]+) Hz", lines(result)["camera"])[1])
    assert hertz == pytest.approx(0.25, abs=0.02)
    assert written["/**/perception"]["camera.timeout"] >= 8
    assert "has no interface_name parameter" in lines(result)["controller"]
    assert written["/**/motion"]["controllers.hand.type"] == "gripper"
    launch = shlex.split(result.stdout.splitlines()[-1])
    assert launch[-2:] == [f"config:={file}", f"namespace:={robot.namespace[1:]}"]
