"""The robot in its room, on simulated time."""

import math
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import NDArray

from .drive import Drive, Pose, Velocity, clamp
from .trajectory import Knot, RefusedError, Trajectory, TrajectoryController

WHEELS = ("left_wheel", "right_wheel")
CONTROLLERS = {
    "head_controller": ("head_pan", "head_tilt"),
    "arm_controller": ("arm_shoulder", "arm_elbow"),
}
SERVOS = tuple(joint for joints in CONTROLLERS.values() for joint in joints)
MAX_SERVO_SPEED = 3.0  # rad/s

# Contacts flicker while the robot pushes, so a touch ends only after this many seconds apart.
TOUCH_RELEASE = 0.25
# The person stays away while the robot's centre is this close to their place.
PERSONAL_SPACE = 0.55
UNDER_THE_FLOOR = -10.0


def load_model() -> mujoco.MjModel:
    return mujoco.MjModel.from_xml_path(str(Path(__file__).parent / "assets" / "room.xml"))


@dataclass(frozen=True)
class Snapshot:
    """All that a picture depends on, copied so that another thread can draw it."""

    positions: NDArray[np.float64]
    mocap_positions: NDArray[np.float64]
    lamp: bool


class World:
    def __init__(
        self, *, cmd_vel_timeout: float = 0.5, speed_factor: float = 1.0, person: bool = True
    ) -> None:
        self.model = load_model()
        self.data = mujoco.MjData(self.model)
        wheel = self.model.body("left_wheel_link")
        self.drive = Drive(
            radius=float(self.model.geom(wheel.geomadr[0]).size[0]),
            track=2 * float(wheel.pos[1]),
            timeout=cmd_vel_timeout,
            speed_factor=speed_factor,
        )
        self._controllers = {name: TrajectoryController(own) for name, own in CONTROLLERS.items()}
        self._joints = {name: self.data.joint(name) for name in WHEELS + SERVOS}
        self._controls = {name: self.data.actuator(name).ctrl for name in WHEELS + SERVOS}
        self._ranges = {name: self.model.joint(name).range.tolist() for name in SERVOS}
        self._floor = self.model.geom("floor").id
        self._is_robot = self.model.body_rootid[self.model.geom_bodyid] == (
            self.model.body("base_link").id
        )
        self._person_at_start = person
        self.reset()

    def reset(self) -> None:
        """Puts everything back. Time, the wheels' angles and so the odometry carry on."""
        time, wheel_angles = self.time, [self.position(wheel) for wheel in WHEELS]
        mujoco.mj_resetData(self.model, self.data)
        self.data.time = time
        for wheel, angle in zip(WHEELS, wheel_angles, strict=True):
            self._joints[wheel].qpos[0] = angle
        self.drive.halt()
        for controller in self._controllers.values():
            controller.clear()
        self.lamp = False
        self.collisions = 0
        self.refused_trajectories = 0
        self._last_touched: dict[int, float] = {}
        self.set_person(self._person_at_start)

    @property
    def time(self) -> float:
        return float(self.data.time)

    @property
    def pose(self) -> Pose:
        """Where the robot truly is."""
        x, y, _, qw, qx, qy, qz = self.data.joint("base").qpos.tolist()
        return Pose(x, y, math.atan2(2 * (qw * qz + qx * qy), 1 - 2 * (qy * qy + qz * qz)))

    @property
    def wheel_velocity(self) -> Velocity:
        """The base's velocity, as its wheels report it."""
        return self.drive.body_velocity(*map(self.speed, WHEELS))

    @property
    def person(self) -> bool:
        return bool(self.data.mocap_pos[0, 2] != UNDER_THE_FLOOR)

    def position(self, joint: str) -> float:
        return float(self._joints[joint].qpos[0])

    def speed(self, joint: str) -> float:
        return float(self._joints[joint].qvel[0])

    def set_person(self, present: bool) -> bool:
        """Returns False, changing nothing, if the person would appear on top of the robot."""
        x, y, z = self.model.body("person").pos
        pose = self.pose
        if present and not self.person and math.hypot(pose.x - x, pose.y - y) < PERSONAL_SPACE:
            return False
        self.data.mocap_pos[0, 2] = z if present else UNDER_THE_FLOOR
        mujoco.mj_forward(self.model, self.data)
        return True

    def follow(self, controller: str, trajectory: Trajectory) -> None:
        """Raises RefusedError, and counts it, if the controller refuses."""
        measured = {
            joint: Knot(self.time, self.position(joint), self.speed(joint), 0.0) for joint in SERVOS
        }
        try:
            self._controllers[controller].follow(trajectory, measured)
        except RefusedError:
            self.refused_trajectories += 1
            raise

    def advance(self, seconds: float) -> None:
        """Runs for the nearest whole number of physics steps."""
        period = self.model.opt.timestep
        for _ in range(round(seconds / period)):
            self._control(period)
            mujoco.mj_step(self.model, self.data)
            self.drive.update_odometry(*map(self.position, WHEELS))
            self._count_collisions()
        # A step leaves the bodies' poses one step behind the joints.
        mujoco.mj_kinematics(self.model, self.data)

    def snapshot(self) -> Snapshot:
        return Snapshot(self.data.qpos.copy(), self.data.mocap_pos.copy(), self.lamp)

    def truth(self) -> dict[str, object]:
        pose = self.pose
        return {
            "time": self.time,
            "x": pose.x,
            "y": pose.y,
            "yaw": pose.yaw,
            "joints": {joint: self.position(joint) for joint in SERVOS},
            "collisions": self.collisions,
            "refused_trajectories": self.refused_trajectories,
            "lamp": self.lamp,
            "person": self.person,
        }

    def _control(self, period: float) -> None:
        now = self.time
        for wheel, speed in zip(WHEELS, self.drive.wheel_speeds(now, period), strict=True):
            self._controls[wheel][0] = speed
        for controller in self._controllers.values():
            for joint, wanted in controller.sample(now + period).items():
                lower, upper = self._ranges[joint]
                control = self._controls[joint]
                error = max(lower, min(upper, wanted)) - control[0]
                control[0] += clamp(error, MAX_SERVO_SPEED * period)

    def _count_collisions(self) -> None:
        for first, second in self.data.contact.geom.tolist():
            if self._floor in (first, second):
                continue
            obstacle = second if self._is_robot[first] else first
            if self.time - self._last_touched.get(obstacle, -math.inf) > TOUCH_RELEASE:
                self.collisions += 1
            self._last_touched[obstacle] = self.time
