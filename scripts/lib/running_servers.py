"""Finds a model that reads pictures, on a server that already runs on this machine."""

import contextlib
import http.client
import json
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from typing import Any

# Nothing is there, or another program is.
NOT_AS_EXPECTED = (
    OSError,
    http.client.HTTPException,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
)


def ask(url: str, body: object = None) -> Any:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    data = None if body is None else json.dumps(body).encode()
    with direct.open(url, data, timeout=2) as answer:
        return json.load(answer)


def ollama(url: str) -> Iterator[str]:
    for model in ask(f"{url}/api/tags")["models"]:
        # A remote one would send the pictures off this machine.
        if model.get("remote_host"):
            continue
        with contextlib.suppress(*NOT_AS_EXPECTED):
            if "vision" in ask(f"{url}/api/show", {"model": model["name"]})["capabilities"]:
                yield model["name"]


def lm_studio(url: str) -> Iterator[str]:
    return (model["id"] for model in ask(f"{url}/api/v0/models")["data"] if model["type"] == "vlm")


def llama_cpp(url: str) -> Iterator[str]:
    if ask(f"{url}/props")["modalities"]["vision"]:
        yield ask(f"{url}/v1/models")["data"][0]["id"]


Server = tuple[str, int, Callable[[str], Iterator[str]]]
USUAL: Sequence[Server] = [
    ("Ollama", 11434, ollama),
    ("LM Studio", 1234, lm_studio),
    ("llama.cpp", 8080, llama_cpp),
    ("llama.cpp", 9931, llama_cpp),
]


def find(servers: Sequence[Server] = USUAL) -> tuple[str, str, str] | None:
    """The server's name, its address and the model's name."""
    for name, port, vision_models in servers:
        url = f"http://127.0.0.1:{port}"
        with contextlib.suppress(StopIteration, *NOT_AS_EXPECTED):
            return name, url, str(next(vision_models(url)))
    return None
