"""The head's camera."""

import math

import mujoco
import numpy as np
from numpy.typing import NDArray

from .world import Snapshot, load_model

FRAME = "camera_optical_frame"
WIDTH = 640
HEIGHT = 480


class Camera:
    """Draws snapshots on its own copy of the model. Use and close it on the thread that made it."""

    def __init__(self) -> None:
        self._model = load_model()
        self._data = mujoco.MjData(self._model)
        self._renderer = mujoco.Renderer(self._model, HEIGHT, WIDTH, max_geom=100)
        vertical_view = math.radians(self._model.camera("head").fovy[0])
        self.focal_length = HEIGHT / 2 / math.tan(vertical_view / 2)  # In pixels.

    def render(self, snapshot: Snapshot) -> NDArray[np.uint8]:
        """Rows of RGB pixels, from the top."""
        self._data.qpos[:] = snapshot.positions
        self._data.mocap_pos[:] = snapshot.mocap_positions
        self._model.light("lamp").active[0] = snapshot.lamp
        self._model.material("lampshade").emission[0] = snapshot.lamp
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        self._renderer.update_scene(self._data, camera="head")
        picture: NDArray[np.uint8] = self._renderer.render()
        return picture

    def close(self) -> None:
        self._renderer.close()
