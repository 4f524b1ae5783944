"""Serves a Whisper model as OpenAI's transcription endpoint, to this machine only."""

import argparse
import email
import io
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from av import FFmpegError
from faster_whisper import WhisperModel

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a folder that convert_whisper.py wrote")
parser.add_argument("--port", type=int, required=True)
parser.add_argument("--threads", type=int, required=True)
options = parser.parse_args()
model = WhisperModel(options.model, device="cpu", compute_type="int8", cpu_threads=options.threads)


def parse_form(content_type: str, body: bytes) -> dict[str, Any]:
    form = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    return {
        str(part.get_param("name", header="Content-Disposition")): part.get_payload(decode=True)
        for part in form.walk()
    }


def transcribe(form: dict[str, bytes]) -> str:
    if not form.get("file"):
        raise ValueError("send a multipart form with a Content-Length, and the audio in `file`")
    language = form.get("language", b"").decode()
    segments, _ = model.transcribe(
        io.BytesIO(form["file"]),
        # Detecting the language this way encodes the audio once; `language=None` does it twice.
        language=language or "en",
        multilingual=not language,
        initial_prompt=form.get("prompt", b"").decode() or None,
        # No second tries at higher temperatures, which take seconds and are not repeatable.
        temperature=0,
        without_timestamps=True,
    )
    return "".join(segment.text for segment in segments).strip()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer(200 if self.path == "/health" else 404, {})

    def do_POST(self) -> None:
        try:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.path == "/v1/audio/transcriptions":
                form = parse_form(self.headers.get("Content-Type", ""), body)
                self.answer(200, {"text": transcribe(form)})
            else:
                self.answer(404, {"error": {"message": "use /v1/audio/transcriptions"}})
        except (ValueError, FFmpegError) as error:
            self.answer(400, {"error": {"message": str(error)}})

    def answer(self, status: int, content: object) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", options.port), Handler).serve_forever()
