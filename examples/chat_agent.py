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
KEY = os.environ.get("CHAT_API_KEY", "").strip()
SECONDS, AT_ONCE = 60, 8

if not (KEY.isascii() and KEY.isprintable()):  # the library's own error would quote the key
    raise ValueError("CHAT_API_KEY holds a character that no key has")


def ask(prompt: str) -> object:
    body = {"model": MODEL, "messages": [{"role": "user", "content": prompt}], "temperature": 0}
    request = Request(URL, json.dumps(body).encode(), {"Content-Type": "application/json"})
    if KEY:
        request.add_unredirected_header("Authorization", f"Bearer {KEY}")
    # A server with one slot may answer all the other calls first.
    with urlopen(request, timeout=SECONDS * AT_ONCE) as response:
        choice = json.load(response)["choices"][0]
    content = choice["message"].get("content")  # text, a list of parts, or None
    if choice.get("finish_reason") == "length":  # "Move: 8D" may be the start of a pair
        return [*(content if isinstance(content, list) else [content or ""]), " [cut off?]"]
    return content


agent = from_text(ask, tries=3, at_once=AT_ONCE, timeout=SECONDS, name=MODEL)
