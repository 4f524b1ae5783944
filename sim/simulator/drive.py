"""A differential drive: twists to wheel speeds, and wheel angles to odometry."""

import math
from dataclasses import dataclass

MAX_LINEAR = 1.0  # m/s
MAX_ANGULAR = 3.0  # rad/s
# Low enough that the wheels do not slip.
LINEAR_ACCELERATION = 2.0
ANGULAR_ACCELERATION = 10.0


@dataclass(frozen=True)
class Pose:
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0


@dataclass(frozen=True)
class Velocity:
    linear: float = 0.0
    angular: float = 0.0


def clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


class Drive:
    """Follows the latest command until it is `timeout` seconds old, or for ever if that is 0."""

    def __init__(self, radius: float, track: float, timeout: float, speed_factor: float) -> None:
        self.odometry = Pose()
        self._radius = radius
        self._track = track
        self._timeout = timeout or math.inf
        self._speed_factor = speed_factor
        self._angles = (0.0, 0.0)
        self._expiry = 0.0
        self._target = Velocity()
        self._ramped = Velocity()

    def command(self, velocity: Velocity, now: float, age: float = 0.0) -> None:
        """Raises ValueError, and keeps the previous command, if this one is stale or not finite."""
        if not (math.isfinite(velocity.linear) and math.isfinite(velocity.angular)):
            raise ValueError("the velocity is not finite")
        if age >= self._timeout:
            raise ValueError(f"its stamp is {age:.2f} s old")
        self._expiry = now - age + self._timeout
        self._target = Velocity(
            clamp(velocity.linear, MAX_LINEAR) * self._speed_factor,
            clamp(velocity.angular, MAX_ANGULAR) * self._speed_factor,
        )

    def halt(self) -> None:
        self._target = self._ramped = Velocity()

    def wheel_speeds(self, now: float, period: float) -> tuple[float, float]:
        """Left and right speeds, in rad/s, for the next `period` seconds."""
        target = self._target if now < self._expiry else Velocity()
        linear, angular = self._ramped.linear, self._ramped.angular
        linear += clamp(target.linear - linear, LINEAR_ACCELERATION * period)
        angular += clamp(target.angular - angular, ANGULAR_ACCELERATION * period)
        self._ramped = Velocity(linear, angular)
        turn = angular * self._track / 2
        return (linear - turn) / self._radius, (linear + turn) / self._radius

    def body_velocity(self, left: float, right: float) -> Velocity:
        return Velocity(
            self._radius * (left + right) / 2, self._radius * (right - left) / self._track
        )

    def update_odometry(self, left_angle: float, right_angle: float) -> None:
        moved = self.body_velocity(left_angle - self._angles[0], right_angle - self._angles[1])
        self._angles = (left_angle, right_angle)
        pose = self.odometry
        heading = pose.yaw + moved.angular / 2
        self.odometry = Pose(
            pose.x + moved.linear * math.cos(heading),
            pose.y + moved.linear * math.sin(heading),
            math.remainder(pose.yaw + moved.angular, math.tau),
        )
