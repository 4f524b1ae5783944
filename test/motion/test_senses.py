"""Sensors that lie: a lidar's blind range, and a localiser that has not noticed a restart."""

import math
import signal

import pytest
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import LaserScan

from harness import Base, wait_for_more
from processes import wait_for
from tf2_msgs.msg import TFMessage


def test_it_halts_before_a_box_enters_the_lidars_blind_range(robot, start_on):
    base = Base(robot)

    def reading(beam):
        """As pointcloud_to_laserscan has it."""
        angle = math.radians(beam) + base.yaw
        to_box = (1.2 - base.x) / math.cos(angle)
        seen = to_box if to_box > 0 and abs(to_box * math.sin(angle)) < 0.15 else 4.0
        return seen if seen >= 0.5 else math.inf

    def scan():
        scan = LaserScan(angle_increment=math.radians(1), range_min=0.5, range_max=8.0)
        scan.header.frame_id, scan.ranges = "base_link", map(reading, range(360))
        return scan

    robot.publish(LaserScan, "scan", scan, rate=10)
    start_on(base, lidar={"topic": "scan"})
    for _ in range(2):
        assert "cannot see what is so near" in robot.run("Movement.drive(150)")
        assert 1.2 - base.x == pytest.approx(0.56, abs=0.04)
    assert "failed" not in robot.run("Movement.drive(-20)")


def test_a_localiser_that_repeats_itself_after_a_restart_is_not_believed(robot, start_on):
    base, localised = Base(robot), {"odom": 0.0}

    def link(parent, child, x):
        link = TransformStamped(child_frame_id=child)
        link.header.frame_id, link.header.stamp = parent, robot.probe.get_clock().now().to_msg()
        link.transform.translation.x = x
        return TFMessage(transforms=[link])

    robot.publish(
        TFMessage, "tf", lambda: link("odom", "base_link", base.x - base.odometry_origin[0])
    )
    robot.publish(TFMessage, "tf", lambda: link("map", "odom", localised["odom"]))
    start_on(base, keep_out={"polygons": ["[[1.5, -1], [3, -1], [3, 1], [1.5, 1]]"]})
    robot.add(navigator=None)
    wait_for(lambda: '"map"' in robot.run("Robot.pose()"), "the map")
    localised["odom"] = 0.01
    assert "failed" not in robot.run("Navigation.remember('home'); Movement.drive(70)")

    base.odometry_origin = (base.x, 0.0)
    wait_for(lambda: "localiser" in robot.bodies[-1].problem, "motion to notice")
    wait_for_more(robot.bodies, 3)
    commands = len(base.commands)
    for source in ("Movement.drive(150)", "Navigation.goTo('home')"):
        assert "the localiser has not found the robot since" in robot.run(source)
    robot.restart("motion", signal.SIGINT)
    robot.settle()
    wait_for(lambda: "localiser has not" in robot.run("Movement.drive(150)"), "the same refusal")
    assert not base.has_moved_since(commands)

    localised["odom"] = base.x
    wait_for(lambda: not robot.bodies[-1].problem, "motion to believe it again")
    assert "keep-out zone is" in robot.run("Movement.drive(150)")
    assert base.x == pytest.approx(1.05, abs=0.05)
    assert '"map"' in robot.run("Robot.pose()")
