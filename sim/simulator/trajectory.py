"""Accepts, refuses and samples trajectories as Jazzy's joint_trajectory_controller does."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

RESTING_SPEED = 1.2e-7  # The controller's threshold: the epsilon of a 32-bit float.


class RefusedError(ValueError):
    """The trajectory was refused, and the running one carries on."""


@dataclass(frozen=True)
class Point:
    time_from_start: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()
    effort: Sequence[float] = ()


@dataclass(frozen=True)
class Trajectory:
    joint_names: Sequence[str]
    points: Sequence[Point]
    # Seconds from now to the header's stamp, or None for a zero stamp.
    starts_in: float | None = None


@dataclass(frozen=True)
class Knot:
    """One joint's state at one time."""

    time: float
    position: float
    velocity: float | None = None
    acceleration: float | None = None


class TrajectoryController:
    def __init__(self, joints: Sequence[str]) -> None:
        self.joints = joints
        self._knots: dict[str, list[Knot]] = {}

    def follow(self, trajectory: Trajectory, measured: Mapping[str, Knot]) -> None:
        """Replaces the running trajectory, starting from the joints' present state."""
        _check_names(trajectory.joint_names, self.joints)
        _check_points(trajectory)
        for index, joint in enumerate(trajectory.joint_names):
            present = measured[joint]
            start = present.time + (trajectory.starts_in or 0.0)
            knots = [
                Knot(
                    start + point.time_from_start,
                    point.positions[index],
                    point.velocities[index] if point.velocities else None,
                    point.accelerations[index] if point.accelerations else None,
                )
                for point in trajectory.points
            ]
            self._knots[joint] = [present, *knots] if knots[0].time > present.time else knots

    def clear(self) -> None:
        self._knots.clear()

    def sample(self, now: float) -> dict[str, float]:
        """Where each joint should be; empty before the first trajectory."""
        return {joint: _sample(knots, now) for joint, knots in self._knots.items()}


def _check_names(names: Sequence[str], joints: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in joints]:
        raise RefusedError(f"unknown joints {unknown}; this controller has {list(joints)}")
    if missing := [joint for joint in joints if joint not in names]:
        raise RefusedError(f"missing joints {missing}; partial goals are not allowed")
    if len(names) != len(joints):
        raise RefusedError("a joint is named twice")


def _check_points(trajectory: Trajectory) -> None:
    points, count = trajectory.points, len(trajectory.joint_names)
    if not points:
        raise RefusedError("it has no points")
    for point in points:
        if len(point.positions) != count:
            raise RefusedError(f"a point has {len(point.positions)} positions for {count} joints")
        for name, rates in ("velocities", point.velocities), ("accelerations", point.accelerations):
            if len(rates) not in (0, count):
                raise RefusedError(f"a point has {len(rates)} {name} for {count} joints")
        if point.effort:
            raise RefusedError("a point has effort, but the joints take positions")
        if not all(map(math.isfinite, (*point.positions, *point.velocities, *point.accelerations))):
            raise RefusedError("a point has a value that is not finite")
    if any(second.time_from_start <= first.time_from_start for first, second in pairwise(points)):
        raise RefusedError("time_from_start does not strictly increase")
    if any(abs(velocity) > RESTING_SPEED for velocity in points[-1].velocities):
        raise RefusedError("the final velocity is not zero")
    if trajectory.starts_in is not None and trajectory.starts_in + points[-1].time_from_start < 0:
        raise RefusedError("it ends in the past")


def _sample(knots: Sequence[Knot], now: float) -> float:
    passed = bisect_right(knots, now, key=lambda knot: knot.time)
    if passed == len(knots):
        return knots[-1].position
    return _interpolate(knots[passed - 1], knots[passed], now)


def _interpolate(start: Knot, end: Knot, now: float) -> float:
    """Linear on positions alone, cubic with velocities, quintic with accelerations too."""
    span = end.time - start.time
    done = (now - start.time) / span
    first, last = start.position, end.position
    # The control points of a Bezier curve with the given derivatives at its ends.
    if start.velocity is None or end.velocity is None:
        controls = [first, last]
    elif start.acceleration is None or end.acceleration is None:
        controls = [first, first + start.velocity * span / 3, last - end.velocity * span / 3, last]
    else:
        lead, trail = start.velocity * span / 5, end.velocity * span / 5
        controls = [
            first,
            first + lead,
            first + 2 * lead + start.acceleration * span**2 / 20,
            last - 2 * trail + end.acceleration * span**2 / 20,
            last - trail,
            last,
        ]
    while len(controls) > 1:
        controls = [before + (after - before) * done for before, after in pairwise(controls)]
    return controls[0]
