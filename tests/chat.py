"""Stand-ins for a language model."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def legal_in(prompt):
    return prompt.split("Legal moves\n")[1].split("\n\n")[0].splitlines()


def last_move(prompt):
    return f"Let me think.\nMove: {legal_in(prompt)[-1]}"


@contextmanager
def chat_server(monkeypatch):
    """Answers examples/chat_agent.py. Yields the path, key and model of each request."""
    requests = []

    class StandIn(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body["model"]))
            message = {"role": "assistant", "content": last_move(body["messages"][-1]["content"])}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("CHAT_URL", f"http://127.0.0.1:{server.server_port}/v1/chat/completions")
        monkeypatch.setenv("CHAT_MODEL", "stand-in")
        monkeypatch.setenv("CHAT_API_KEY", "key\r")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            yield requests
        finally:
            server.shutdown()
