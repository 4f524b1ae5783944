"""ROSA, with its own prompts, tools and history. It takes no pictures."""

from peer import Peer
from rosa import ROSA

peer = Peer()
peer.serve(ROSA(ros_version=2, llm=peer.model, tools=peer.tools).invoke)
