"""Publishes pictures from a thread of its own, so that drawing never holds up the base."""

from concurrent.futures import Future, ThreadPoolExecutor

from builtin_interfaces.msg import Time
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from . import messages
from .camera import Camera
from .settings import StartError
from .world import Snapshot, World


class CameraStream:
    def __init__(self, node: Node) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="camera")
        try:
            self._camera = self._thread.submit(Camera).result()
        except Exception as error:  # Each OpenGL backend has error types of its own.
            raise StartError(
                f"cannot render ({error}): install EGL and Mesa, or set camera_rate to 0"
            ) from error
        self._drawing: Future[None] | None = None
        self._images = node.create_publisher(Image, "image_raw", 2)
        self._infos = node.create_publisher(CameraInfo, "camera_info", 2)

    def capture(self, world: World, stamp: Time) -> None:
        """Skips this picture if the last is still being drawn."""
        if self._drawing:
            if not self._drawing.done():
                return
            self._drawing.result()  # Raises what the thread raised.
        self._drawing = self._thread.submit(self._publish, world.snapshot(), stamp)

    def close(self) -> None:
        self._thread.submit(self._camera.close)
        self._thread.shutdown()

    def _publish(self, snapshot: Snapshot, stamp: Time) -> None:
        if self._images.get_subscription_count():
            self._images.publish(messages.image(self._camera.render(snapshot), stamp))
        self._infos.publish(messages.camera_info(self._camera.focal_length, stamp))
