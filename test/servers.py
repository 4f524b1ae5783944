"""Another maker's node, for skill_bridge to find. Usage: servers.py NAMESPACE [EXTRA_SERVICES]"""

import contextlib
import importlib.util
import os
import sys

import rclpy
from geometry_msgs.msg import Twist
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from sensor_msgs.msg import BatteryState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from test_msgs.action import Fibonacci, NestedMessage
from test_msgs.srv import Arrays, BasicTypes, Empty

rclpy.init()
node = rclpy.create_node("maker", namespace=sys.argv[1])
group = ReentrantCallbackGroup()
ticks = []


def note(*words):
    print(*words, flush=True)


def echo(request, response):
    for name in response.get_fields_and_field_types():
        setattr(response, name, getattr(request, name))
    return response


def serve(kind, name, answer):
    node.create_service(kind, name, answer, callback_group=group)


def act(kind, name, execute, accepts=lambda goal: True, cancels=CancelResponse.ACCEPT):
    ActionServer(
        node,
        kind,
        name,
        execute,
        goal_callback=lambda goal: GoalResponse.ACCEPT if accepts(goal) else GoalResponse.REJECT,
        cancel_callback=lambda _: cancels,
        callback_group=group,
    )


async def never(*_):
    await Future()


async def work(goal, steps, feedback):
    """True unless it was cancelled."""
    note("started")
    for _ in range(steps):
        ticks.append(tick := Future())
        await tick
        if goal.is_cancel_requested:
            goal.canceled()
            note("cancelled")
            return False
        goal.publish_feedback(feedback)
    return True


async def fibonacci(goal):
    if await work(goal, goal.request.order, Fibonacci.Feedback(sequence=[0, 1])):
        goal.abort() if goal.request.order == 1 else goal.succeed()
    return Fibonacci.Result(sequence=[0, 1, 1, 2])


def nested(goal):
    goal.succeed()
    return echo(goal.request, NestedMessage.Result())


def on_tick():
    battery.publish(BatteryState(percentage=0.5, cell_voltage=[3.9125] * 40))
    while ticks:
        ticks.pop().set_result(None)


serve(BasicTypes, "echo/basic", echo)
serve(Arrays, "echo/arrays", echo)
serve(Empty, "echo/empty", echo)
serve(Trigger, "trouble/huge", lambda *_: Trigger.Response(success=True, message="x" * 10**6))
serve(Trigger, "trouble/hang", never)
serve(Trigger, "trouble/die", lambda *_: os._exit(1))
for number in range(int(sys.argv[2]) if sys.argv[2:] else 0):
    serve(Trigger, f"many/number{number}", never)
act(Fibonacci, "count", fibonacci, accepts=lambda goal: goal.order >= 0)
act(Fibonacci, "trouble/stubborn", fibonacci, cancels=CancelResponse.REJECT)
act(NestedMessage, "echo/nested", nested)
node.create_subscription(String, "display", lambda text: note("display", text.data), 10)
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(String, "sign", lambda text: note("sign", text.data), latched)
node.create_subscription(Twist, "cmd_vel", lambda _: None, 10)
node.create_subscription(Twist, "turret", lambda _: None, 10)
node.declare_parameters("", [("volume", 3), ("secret", "kept")])
battery = node.create_publisher(BatteryState, "battery", 1)
node.create_timer(0.1, on_tick, callback_group=group)

if importlib.util.find_spec("stand_in_msgs"):
    from stand_in_msgs.action import NavigateToPose
    from stand_in_msgs.msg import IdsList
    from stand_in_msgs.srv import Brew

    async def navigate(goal):
        header, pose = goal.request.pose.header, goal.request.pose.pose
        note(
            "going to",
            header.frame_id,
            pose.position.x,
            pose.position.y,
            round(pose.orientation.z, 2),
        )
        if await work(goal, 30, NavigateToPose.Feedback(distance_remaining=1.0)):
            goal.succeed()
        return NavigateToPose.Result()

    faces = node.create_publisher(IdsList, "faces/tracked", 1)
    node.create_timer(0.2, lambda: faces.publish(IdsList(ids=["abcde"])))
    serve(Brew, "kettle/brew", echo)
    act(NavigateToPose, "navigate_to_pose", navigate)

with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
node.destroy_node()
