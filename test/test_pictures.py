"""From the camera to the model."""

import io

import pytest
from autonomous_ai.msg import Usage
from PIL import Image
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage

from harness import LATCHED
from processes import wait_for
from scripted_model import ScriptedModel


def seen(robot):
    assert robot.send().success
    return robot.model.requests[-1].picture


def is_red(picture):
    red, green, blue = picture.getpixel((5, 5))
    return red > 240 and green < 15 and blue < 15


@pytest.mark.parametrize(
    ("encoding", "pixel", "qos"),
    [("rgb8", (255, 0, 0), 5), ("bgr8", (0, 0, 255), qos_profile_sensor_data)],
    ids=["rgb8-reliable", "bgr8-best-effort"],
)
def test_red_is_red(robot, start, encoding, pixel, qos):
    published = robot.listen(CompressedImage, "perception/composite/compressed", LATCHED)
    robot.camera(pixel, encoding, qos=qos)
    start(perception={})
    assert is_red(wait_for(lambda: seen(robot), "a picture"))
    wait_for(lambda: published, "the picture's topic")
    assert is_red(Image.open(io.BytesIO(published[-1].data)))


def test_a_jpeg_stream_works_too(robot, start):
    jpeg = io.BytesIO()
    Image.new("RGB", (1280, 720), "red").save(jpeg, "JPEG")
    robot.publish(
        CompressedImage, "eye", lambda: CompressedImage(format="jpg", data=jpeg.getvalue())
    )
    start(perception={"camera": {"topic": "eye"}})
    picture = wait_for(lambda: seen(robot), "a picture")
    assert is_red(picture) and picture.size == (640, 360)


def test_with_no_camera_the_model_is_told_and_a_late_camera_is_used(robot, model, start):
    start(perception={"camera": {"timeout": 0.5}})
    problem = f"No camera publishes on {robot.namespace}/image_raw. Start its driver"
    assert seen(robot) is None and problem in model.requests[-1].text
    robot.logged("perception", problem)
    assert robot.nodes["perception"].log().count(problem) == 1

    robot.camera()
    wait_for(lambda: seen(robot), "a picture")
    robot.frame.encoding = "32FC1"
    wait_for(lambda: not seen(robot), "the unreadable frame")
    assert "set the driver to rgb8 or bgr8" in model.requests[-1].text

    robot.frame = None
    wait_for(lambda: not seen(robot) and "no frames arrive" in model.requests[-1].text, "silence")


def test_a_text_model_gets_a_caption_when_it_asks_to_look(robot, model, start):
    captioner = ScriptedModel()
    captioner.otherwise = lambda request: "A red wall." if is_red(request.picture) else "Nothing."
    usage = robot.listen(Usage, "brain/usage", LATCHED)
    robot.env["AUTONOMOUS_AI_API_KEY"] = "for-the-main-model"
    robot.camera()
    start({"captioner": {"base_url": captioner.url}}, perception={})
    robot.send("hello")
    assert not captioner.requests

    model.will("<look/>")
    robot.send("what do you see?")
    assert '<data source="camera">A red wall.</data>' in model.requests[-1].text
    assert not any(request.picture for request in model.requests)
    assert "authorization" not in captioner.requests[0].headers
    wait_for(lambda: usage[-1].request_tokens == 330, "the caption's tokens")

    captioner.close()
    model.will("<look/>")
    assert robot.send().success and "The captioner failed" in model.requests[-1].text
