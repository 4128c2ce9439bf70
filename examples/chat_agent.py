"""A language model as an agent, through any server that speaks the chat-completions protocol.

export CHAT_URL=...      # the address of your server's /chat/completions
export CHAT_MODEL=...
export CHAT_API_KEY=...  # if the server wants one
cardhall evaluate big2 examples/chat_agent.py:agent --against greedy --games 200
"""

import json
import os
from urllib.request import Request, urlopen

from cardhall.agents import from_text

URL = os.environ["CHAT_URL"]
MODEL = os.environ["CHAT_MODEL"]
SECONDS = 60


def ask(prompt: str) -> str | None:
    body = {"model": MODEL, "messages": [{"role": "user", "content": prompt}], "temperature": 0}
    request = Request(URL, json.dumps(body).encode(), {"Content-Type": "application/json"})
    if key := os.environ.get("CHAT_API_KEY"):
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    with urlopen(request, timeout=SECONDS) as response:
        reply: str | None = json.load(response)["choices"][0]["message"]["content"]
    return reply


agent = from_text(ask, tries=3, at_once=8, timeout=SECONDS)
