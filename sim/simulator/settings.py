"""The node's parameters, read once at start."""

import math
from dataclasses import dataclass

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node


class StartError(Exception):
    """The simulator cannot start, for a reason that its user can cure."""


@dataclass(frozen=True)
class Settings:
    stamped: bool
    cmd_vel_timeout: float
    speed_factor: float
    publish_odom: bool
    camera_rate: float
    person: bool
    real_time_factor: float
    use_sim_time: bool


def declare(node: Node) -> Settings:
    def read(name: str, default: object, description: str) -> object:
        # Dynamic typing lets 5 stand for 5.0.
        about = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
        return node.declare_parameter(name, default, about).value

    def flag(name: str, default: bool, description: str) -> bool:
        value = read(name, default, description)
        if not isinstance(value, bool):
            raise StartError(f"{name} is {value!r}, but must be true or false")
        return value

    def number(name: str, default: float, description: str, least: float = 0.0) -> float:
        value = read(name, default, description)
        if not isinstance(value, int | float) or isinstance(value, bool):
            raise StartError(f"{name} is {value!r}, but must be a number")
        if not least <= value < math.inf:
            raise StartError(f"{name} is {value!r}, but must be finite and at least {least:g}")
        return float(value)

    return Settings(
        stamped=flag("stamped", False, "Take TwistStamped on cmd_vel, not Twist"),
        cmd_vel_timeout=number("cmd_vel_timeout", 0.5, "Seconds a command lasts; 0 is for ever"),
        speed_factor=number("speed_factor", 1.0, "The base's speed over the commanded speed"),
        publish_odom=flag("publish_odom", True, "Publish odom and its transform"),
        camera_rate=number("camera_rate", 5.0, "Pictures a second; 0 is no camera"),
        person=flag("person", True, "Whether the person is in the room at the start"),
        real_time_factor=number("real_time_factor", 1.0, "Simulated seconds a second", least=0.01),
        use_sim_time=bool(node.get_parameter("use_sim_time").value),
    )
