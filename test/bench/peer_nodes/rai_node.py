"""RAI's ReAct agent, with the newest frame in every request.

It calls the graph that ReActAgent wraps, which spares RAI that class's 100 ms poll for messages.
"""

from collections import deque

import PIL.Image
import rclpy
from langchain_core.messages import HumanMessage
from peer import Peer
from rai.agents.langchain.core import create_react_runnable
from rai.messages import HumanMultimodalMessage, preprocess_image
from sensor_msgs.msg import Image

peer = Peer()
agent = create_react_runnable(llm=peer.model, tools=peer.tools, system_prompt="You are a robot.")
frames = deque(maxlen=1)
history = []


def answer(text):
    frame = frames[0]
    picture = preprocess_image(PIL.Image.frombytes("RGB", (frame.width, frame.height), frame.data))
    request = HumanMultimodalMessage(content=text, images=[picture])
    messages = agent.invoke({"messages": [*history, request]})["messages"]
    # Left in the history, every earlier picture would be sent again with each request.
    history[:] = [HumanMessage(text) if message is request else message for message in messages]
    return history[-1].content


peer.node.create_subscription(Image, "image_raw", lambda frame: frames.append(frame), 1)
while not frames:
    rclpy.spin_once(peer.node)
peer.serve(answer)
