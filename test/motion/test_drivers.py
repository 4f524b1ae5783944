"""What real drivers publish: other kinds of joint, and a lidar's masks, codes and false points."""

import json
import math
import sys
from pathlib import Path

import pytest
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import Float64MultiArray, String

from harness import LATCHED, Base
from processes import SIM_CONFIG, Process, wait_for

NO_BASE = {"base": {"cmd_vel_topic": ""}}


def joint(name, kind, lower=0, upper=0, more=""):
    links = f'<parent link="base"/><child link="{name}"/><axis xyz="0 0 1"/>'
    limit = f'<limit lower="{lower}" upper="{upper}" velocity="9"/>'
    return f'<joint name="{name}" type="{kind}">{links}{limit}{more}</joint>'


def describe(robot, *joints):
    description = String(data=f"<robot>{''.join(joints)}</robot>")
    robot.probe.create_publisher(String, "robot_description", LATCHED).publish(description)


def obeying(robot, topic, positions, states="joint_states"):
    """Joints that are at once where a forward controller sends them."""

    def obey(command):
        positions.update(zip(positions, command.data, strict=False))

    def state():
        return JointState(name=list(positions), position=list(positions.values()))

    robot.probe.create_subscription(Float64MultiArray, topic, obey, 100)
    robot.publish(JointState, states, state)
    return positions


def test_joints_that_slide_turn_without_end_or_follow_another(robot, model, start):
    mimic = '<mimic joint="lift" multiplier="-0.5" offset="0.1"/>'
    kinds = [joint("lift", "prismatic", 0, 1.1), joint("roll", "continuous")]
    describe(robot, *kinds, joint("cover", "prismatic", more=mimic))
    at = obeying(robot, "arm", {"lift": 0.2, "roll": 2 * math.tau + 3, "cover": 0.0})
    poses = {"old": {"degrees": {"lift": 30}}, "new": {"centimetres": {"lift": 10}}}
    robot.data_dir.mkdir(parents=True)
    stored = {
        name: {"description": "", "keyframes": [pose | {"seconds": 0}]}
        for name, pose in poses.items()
    }
    (robot.data_dir / "animations.json").write_text(json.dumps(stored))
    arm = {"topic": "arm", "joints": list(at), "type": "forward"}
    start(motion=NO_BASE | {"controllers": {"arm": arm}})
    robot.wait_until_it_can_move("Servo.setPosition('lift', 20)")

    def move(name, to):
        """A command returns once the joint is near, which can be before it is there."""
        assert "failed" not in robot.run(f"Servo.setPosition('{name}', {to})")
        wait_for(lambda: "Result: true" in robot.run(f"Servo.getPosition('{name}') == {to}"), name)

    move("lift", 30)
    assert (at["lift"], at["cover"]) == pytest.approx((0.3, -0.05), abs=0.001)
    offered = model.requests[-1].system
    assert '"lift": 0 to 110 cm, positive slides up' in offered and '"cover"' not in offered
    assert '"roll": -180 to 180' in offered
    assert "limit of 110 cm" in robot.run("Servo.setPosition('lift', 200)")
    assert "follows lift" in robot.run("Servo.setPosition('cover', 1)")
    move("roll", -170)
    assert at["roll"] == pytest.approx(2 * math.tau + math.radians(190), abs=0.001)
    for name, metres in [("old", math.radians(30)), ("new", 0.1)]:
        robot.run(f"Animation.play('{name}')")
        wait_for(lambda metres=metres: at["lift"] == pytest.approx(metres), name)


def test_a_gripper_gets_goals_and_a_stop_does_not_open_it(robot, start, stand_in):
    robot.env |= stand_in
    command = [sys.executable, Path(__file__).with_name("gripper.py"), robot.namespace]
    hand = robot.nodes["hand"] = Process(command, robot.folder / "hand.log", stand_in)
    describe(robot, joint("finger", "prismatic", 0, 0.04))
    robot.publish(JointState, "joint_states", lambda: JointState(name=["finger"], position=[0.03]))
    gripper = {"topic": "hand/gripper_cmd", "joints": "finger", "type": "gripper", "max_effort": 25}
    start(motion=NO_BASE | {"controllers": {"hand": gripper}})
    robot.wait_until_it_can_move("Servo.setPosition('finger', 3)")
    assert "it may be blocked" in robot.run("Servo.setPosition('finger', 0.5)")
    robot.trigger("motion/estop")
    robot.trigger("motion/release_estop")
    robot.run("Servo.setPosition('finger', 4)")
    wait_for(lambda: hand.log().endswith("goal 0.005 25\ngoal 0.040 25\n"), "the goals")


def test_stretchs_file_drives_its_lift_and_its_arm_in_centimetres(robot, model, start):
    ranges = {"wrist_yaw": (-1.75, 4), "wrist_pitch": (-1.57, 0.56), "wrist_roll": (-3.14, 3.14)}
    ranges |= {"head_pan": (-3.9, 1.5), "head_tilt": (-1.53, 0.79), "gripper_finger_left": (0, 0)}
    turning = [joint(f"joint_{name}", "revolute", *ends) for name, ends in ranges.items()]
    describe(robot, joint("joint_lift", "prismatic", 0, 1.1), *turning)
    at = {"wrist_extension": 0.0, "joint_lift": 0.5} | {f"joint_{name}": 0.0 for name in ranges}
    obeying(robot, "joint_pose_cmd", at, "stretch/joint_states")
    commands = robot.listen(Float64MultiArray, "joint_pose_cmd")
    robot.files.insert(0, SIM_CONFIG.with_name("stretch.yaml"))
    start(motion={})
    robot.wait_until_it_can_move("Servo.setPosition('joint_lift', 50)")
    robot.run(
        "Servo.setPosition('joint_lift', 55); Servo.setPosition('wrist_extension', 5);"
        "Camera.look('left')"
    )
    wait_for(
        lambda: list(commands[-1].data) == pytest.approx([0.05, 0.55, 0, 0, 0, 1.2, 0, 0, 0, 0]),
        "the pose",
    )
    assert "base_translate" not in model.requests[-1].system


def test_a_mask_is_no_reading_a_code_no_obstacle_and_one_false_point_only_brakes(robot, start_on):
    false_points = []

    def scan():
        ranges = [9.0 if 90 < beam < 270 else 4.0 for beam in range(360)]
        ranges[0], ranges[1] = 0.007, false_points.pop() if false_points else 4.0
        scan = LaserScan(
            angle_increment=math.radians(1), range_min=0.02, range_max=8.0, ranges=ranges
        )
        scan.header.frame_id = "base_link"
        return scan

    robot.publish(LaserScan, "scan", scan, rate=10)
    base = start_on(Base(robot), lidar={"topic": "scan", "yaw": 0, "x": 0.21, "timeout": 2})
    assert "no readings behind" in robot.run("Movement.drive(-20)")
    driving = robot.begin_script("Movement.drive(80)")
    base.wait_until_moving()
    before = len(base.commands)
    false_points.append(0.05)
    assert robot.result(driving).success
    base.wait_until_stopped()
    speeds = [linear for _, linear, _ in base.commands[before:]]
    assert max(speeds[speeds.index(0) :]) > 0.1
    assert base.x == pytest.approx(0.8, abs=0.03)
