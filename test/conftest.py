import fcntl
import os
import subprocess
from pathlib import Path

import pytest

from harness import Base, Robot, isolate

isolate()


@pytest.fixture
def robot(tmp_path):
    robot = Robot(tmp_path)
    yield robot
    robot.close()
    for name, process in robot.nodes.items():
        print(f"--- {name}\n{process.log()[-4000:]}")
        assert "panicked" not in process.log()


@pytest.fixture
def model(robot):
    return robot.model


@pytest.fixture
def start(robot):
    """Starts all the nodes on a robot that has no more than the test gives it."""

    def start(brain=None, motion=None, perception=None, skill_bridge=None):
        no_base, no_camera = {"base": {"cmd_vel_topic": ""}}, {"camera": {"topic": ""}}
        return robot.start(
            brain=brain,
            skill_bridge=skill_bridge,
            motion=no_base if motion is None else motion,
            perception=no_camera if perception is None else perception,
        )

    return start


@pytest.fixture
def start_on(robot, start):
    """Starts the nodes on a Base, and waits until motion has found it."""

    def start_on(base, /, brain=None, **motion):
        start(brain, motion)
        robot.wait_until_it_can_move()
        return base

    return start_on


@pytest.fixture
def base(robot, start_on):
    return start_on(Base(robot), odometry={"topic": "odom"})


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    """The environment for a package of types that is generated only now, after ours was built."""
    shared = tmp_path_factory.getbasetemp()
    folder = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "stand_in"
    folder.mkdir(exist_ok=True)
    prefix = folder / "install"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not prefix.exists():
            source = Path(__file__).parent / "interfaces"
            configure = ["-S", source, "-B", folder, f"-DCMAKE_INSTALL_PREFIX={prefix}", "-Wno-dev"]
            for arguments in (configure, ["--build", folder, "--target", "install"]):
                subprocess.run(["nice", "cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    paths = {
        "AMENT_PREFIX_PATH": prefix,
        "LD_LIBRARY_PATH": prefix / "lib",
        "PYTHONPATH": next(prefix.rglob("stand_in_msgs/__init__.py")).parent.parent,
    }
    return {name: f"{path}:{os.environ.get(name, '')}" for name, path in paths.items()}
