"""A complete client: add tracks, log a play, and request a recommendation."""

import json
import subprocess
import time

server = subprocess.Popen(
    ["segue", "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
)


def call_method(method, **params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    print(json.dumps(request), file=server.stdin, flush=True)
    response = json.loads(server.stdout.readline())
    if "error" in response:
        raise RuntimeError(response["error"]["message"])
    return response["result"]


library = [
    {"uri": "demo:1", "artist": "Paper Ferry", "title": "Slow Current", "genre": "Folk"},
    {"uri": "demo:2", "artist": "Tin Orchard", "title": "Windfall", "genre": "Folk"},
    {"uri": "demo:3", "artist": "Null Vector", "title": "Overclock", "genre": "Techno"},
]
call_method("add_tracks", tracks=library)
play = {"uri": "demo:1", "started_at": time.time() - 200, "played": 200}
call_method("log_plays", plays=[play | {"ended": "finished", "chosen_by": "listener"}])
for recommendation in call_method("next_up", count=1):
    print(f"{recommendation['title']}: {recommendation['reason']}")

server.stdin.close()
server.stdout.close()
server.wait()
