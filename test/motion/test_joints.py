"""Joints, lights and legs, on hobby servos that report nothing unless a test says so."""

import itertools
import math

import pytest
from autonomous_ai.msg import JointWish
from sensor_msgs.msg import JointState
from std_msgs.msg import ColorRGBA, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from harness import LATCHED, Base
from processes import wait_for

ANIMATIONS = """
cheer:
  description: Be glad.
  emotion: Happy
  keyframes:
    - {seconds: 0.2, degrees: {pan: 10, hip: 10}, color: red}
    - {seconds: 0.2, degrees: {pan: 0, hip: 0}, color: "#00f"}
stretch: {description: Slowly., keyframes: [{seconds: 60, degrees: {pan: 50, hip: 50}}]}
step:
  description: Step.
  keyframes: [{seconds: 0.15, degrees: {hip: 10}}, {seconds: 0.15, degrees: {hip: -10}}]
stand: {description: Stand., keyframes: [{seconds: 0.1, degrees: {hip: 2}}]}
"""
SERVO = {"min": -1, "max": 1, "max_speed": 2, "home": 0}
GAIT = dict.fromkeys(["forward", "reverse", "left", "right"], "step") | {"stand": "stand"}


class Servos:
    def __init__(self, robot, start, **motion):
        self.head = robot.listen(JointTrajectory, "head/joint_trajectory")
        self.legs = robot.listen(Float64MultiArray, "legs")
        self.lights = robot.listen(ColorRGBA, "lights", LATCHED)
        (robot.folder / "animations.yaml").write_text(ANIMATIONS)
        settings = {
            "base": {"cmd_vel_topic": ""},
            "controllers": {
                "head": {"topic": "head/joint_trajectory", "joints": ["pan", "tilt"]},
                "legs": {"topic": "legs", "joints": ["knee", "hip"], "type": "forward"},
            },
            "joints": {
                "pan": SERVO,
                "tilt": SERVO | {"home": 0.25},
                "knee": SERVO | {"home": 0.5},
                "hip": SERVO,
            },
            "gimbal": {
                "pan": {"joint": "pan", "left": -0.8, "right": 0.8},
                "tilt": {"joint": "tilt"},
            },
            "lights": {"topic": "lights"},
            "animations_file": str(robot.folder / "animations.yaml"),
        }
        start(motion=settings | motion)
        wait_for(
            lambda: robot.bodies[-1].has_gimbal and "hip" in str(robot.bodies[-1].joints),
            "the controllers",
        )
        robot.settle()

    def head_target(self, count):
        wait_for(lambda: len(self.head) >= count, "a trajectory")
        return list(self.head[count - 1].points[-1].positions)

    def hips(self):
        return [command.data[1] for command in self.legs]


def test_a_controller_gets_all_its_joints_clamped_and_no_faster_than_allowed(robot, start):
    servos = Servos(robot, start)
    told = robot.run("Servo.setPosition('pan', 170); Servo.getPosition('pan')")
    assert "pan was clamped to its limit of 57 degrees" in told and "Result: 57.3" in told
    assert servos.head_target(1) == [1.0, 0.25] and servos.head[0].joint_names == ["pan", "tilt"]
    assert servos.head[0].points[0].time_from_start.nanosec == 500_000_000

    robot.run("Servo.setPosition('hip', -30)")
    wait_for(lambda: servos.hips()[-1] == pytest.approx(math.radians(-30)), "the hip")
    assert {command.data[0] for command in servos.legs} == {0.5}
    assert len(servos.legs) > 4
    assert "The joints are: pan, tilt, knee, hip" in robot.run("Servo.setPosition('tail', 1)")


def test_the_gimbal_follows_its_named_positions_whichever_way_it_is_mounted(robot, start):
    servos = Servos(robot, start)
    robot.run(
        "Camera.look('center'); Camera.nudge('left', 10); Camera.look('up'); Camera.look('right')"
    )
    nudged = pytest.approx(-math.radians(10))
    assert [servos.head_target(n) for n in (1, 2, 3, 4)] == [
        [0, 0],
        [nudged, 0],
        [nudged, -0.5],
        [0.8, -0.5],
    ]


def test_joint_states_are_merged_by_name_and_then_required(robot, start):
    states = {"pan": 0.4, "tilt": -0.3}
    for joint in states:
        robot.publish(
            JointState,
            "joint_states",
            lambda j=joint: (
                JointState(name=["other", j], position=[math.nan, states[j]])
                if j in states
                else None
            ),
        )
    Servos(robot, start)
    read = "[Servo.getPosition('pan'), Servo.getPosition('tilt')]"
    wait_for(lambda: "[22.9,-17.2]" in robot.run(read), "both positions")
    assert "pan has not reached its position" in robot.run("Servo.setPosition('pan', 0)")
    del states["tilt"]
    wait_for(
        lambda: "tilt has stopped reporting" in robot.run("Camera.look('left')"), "the refusal"
    )


def test_a_joint_with_no_known_limits_or_position_stays_still(robot, start):
    servos = Servos(
        robot,
        start,
        joints={"pan": SERVO, "tilt": {"home": 0}, "knee": {"min": 0, "max": 1}, "hip": SERVO},
    )
    assert "set joints.tilt.min and max" in robot.run("Servo.setPosition('tilt', 5)")
    assert "set joints.knee.home" in robot.run("Servo.setPosition('hip', 5)")
    assert not servos.head and not servos.legs


def test_animations_and_lights_are_offered_and_an_emotion_plays_its_own(robot, model, start):
    servos = Servos(robot, start)
    model.will("<emotion>happy</emotion>")
    robot.send()
    for offered in ('"cheer": Be glad.', '"nod"', '"shake"', '"look_around"', "Led.set"):
        assert offered in model.requests[0].system
    assert servos.head_target(1) == [0, 0.25] and len(servos.head[0].points) == 2
    robot.run("Led.set('off')")
    wait_for(lambda: [(c.r, c.b) for c in servos.lights] == [(1, 0), (0, 1), (0, 0)], "the colours")


@pytest.mark.parametrize("ending", ["kill", "brain/cancel", "motion/estop"])
def test_an_animation_stops_with_its_caller(robot, start, ending):
    servos = Servos(robot, start)
    robot.begin_script("Animation.play('stretch')")
    wait_for(lambda: len(servos.legs) > 10, "the animation")
    robot.nodes["brain"].popen.kill() if ending == "kill" else robot.trigger(ending)

    assert 0 < servos.head_target(2)[0] < servos.head_target(1)[0] / 2
    beats = len(robot.bodies)
    wait_for(lambda: len(robot.bodies) > beats + 1, "a heartbeat")
    commands = len(servos.legs)
    wait_for(lambda: len(robot.bodies) > beats + 2, "a heartbeat")
    assert len(servos.legs) == commands


def test_a_reflex_moves_joints_within_limits_but_not_during_a_script(robot, start):
    servos = Servos(robot, start)
    robot.begin_script("Animation.play('stretch')")
    servos.head_target(1)
    wish = JointWish(source=JointWish.GAZE, joints=["tilt"], positions=[9.0])
    wishes = robot.publish(JointWish, "_internal/motion/wish", lambda: wish)
    wait_for(wishes.get_subscription_count, "motion")
    commands = len(servos.legs)
    wait_for(lambda: len(servos.legs) > commands + 25, "the animation to go on")
    assert len(servos.head) == 1
    robot.trigger("brain/cancel")
    assert servos.head_target(3)[1] == 1.0


def test_legs_walk_by_looping_and_stand_when_brain_dies(robot, model, start):
    servos = Servos(robot, start, gait=GAIT)
    robot.begin_script("Movement.forward(); sleep(100000)")
    wait_for(
        lambda: sum(a > 0 >= b for a, b in itertools.pairwise(servos.hips())) >= 3, "three steps"
    )
    assert "Movement.drive" in model.requests[0].system and '"step"' not in model.requests[0].system
    robot.nodes["brain"].popen.kill()
    wait_for(lambda: servos.hips()[-1] == math.radians(2), "the standing pose")


def test_a_leg_is_guarded_as_a_walk_is(robot, start):
    room = Base(robot, odometry=False)
    room.add_lidar(wall=2.0)
    robot.configure(motion={"joints": {"hip": {"only_when_asked": False}}})
    servos = Servos(robot, start, gait=GAIT, lidar={"topic": "scan", "yaw": 0})
    robot.wait_until_it_can_move("Servo.setPosition('hip', 5)")
    for source in ("Servo.setPosition('hip', 20)", "Animation.play('cheer')"):
        assert "walks with hip. The robot may not move about" in robot.run_unasked(source)
    assert "failed" not in robot.run_unasked("Camera.look('left')")

    answer = robot.begin_script("Animation.play('stretch')")
    wait_for(lambda: servos.hips()[-1] > math.radians(5.5), "the leg to move")
    room.wall = 0.4
    robot.result(answer)
    assert "An obstacle is 20 cm ahead" in robot.model.requests[-1].text
    assert "An obstacle" in robot.run("Servo.setPosition('hip', 20)")
    assert max(servos.hips()) < math.radians(19)


def test_a_joint_moves_unasked_only_if_it_sways_or_is_allowed_by_name(robot, start):
    servos = Servos(robot, start, joints=dict.fromkeys(["pan", "tilt", "knee", "hip"], SERVO))
    robot.add(sway={"joints": {"knee": {"enabled": True}}})
    robot.set_parameter("brain", "may_drive_unasked", True)
    for source in ("Servo.setPosition('hip', 20)", "Animation.play('cheer')"):
        assert "hip moves only when a person asks" in robot.run_unasked(source)
    wish = JointWish(joints=["hip", "knee"], positions=[0.5, 0.5])
    robot.publish(JointWish, "_internal/motion/wish", lambda: wish)
    wait_for(lambda: servos.legs and servos.legs[-1].data[0] > 0.4, "the knee to sway")
    assert set(servos.hips()) == {0}
    wish = None
    assert "failed" not in robot.run("Servo.setPosition('hip', 20)")

    for joint, only_when_asked in [("hip", False), ("knee", True)]:
        name = f"joints.{joint}.only_when_asked"
        assert robot.set_parameter("motion", name, only_when_asked).successful
        told = robot.run_unasked(f"Servo.setPosition('{joint}', 0)")
        assert ("only when a person asks" in told) == only_when_asked
