"""The least ROS that a peer's agent needs: a request topic, a reply topic and a drive tool."""

import contextlib
import sys

import rclpy
from geometry_msgs.msg import Twist
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from rclpy.executors import ExternalShutdownException
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String


class Peer:
    """The program's first argument is the model server's URL."""

    def __init__(self):
        rclpy.init()
        self.node = rclpy.create_node("peer")
        self.model = ChatOpenAI(
            model="scripted", base_url=sys.argv[1], api_key="none", streaming=True
        )
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.replies = self.node.create_publisher(String, "peer/reply", latched)
        velocities = self.node.create_publisher(Twist, "cmd_vel", 10)

        @tool
        def drive(speed: float) -> str:
            """Drives forward at a speed in metres a second."""
            velocity = Twist()
            velocity.linear.x = speed
            velocities.publish(velocity)
            return "Driving."

        self.tools = [drive]

    def say(self, text):
        self.replies.publish(String(data=text))

    def serve(self, answer):
        self.node.create_subscription(
            String, "peer/request", lambda request: self.say(answer(request.data)), 10
        )
        self.say("Ready.")
        with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
            rclpy.spin(self.node)
