"""The analysis worker process, which isolates Segue from files that hang or crash the decoder.

It writes an empty `AnalysisResult` when it is ready, then one result to stdout for each request
on stdin. It exits when stdin closes, which also happens when its parent dies.
"""

import os
import queue
import signal
import sys

import msgspec

from engine.audio.result import AnalysisRequest, AnalysisResult
from engine.errors import BadInputError
from engine.processes import initialize_worker

NICENESS = 10
MAX_CPU_SECONDS_PER_FILE = 20
MAX_MEMORY_BYTES = 1 << 30


def main() -> None:
    requests: queue.SimpleQueue[AnalysisRequest] = queue.SimpleQueue()
    decode_request = msgspec.json.Decoder(AnalysisRequest).decode
    initialize_worker(NICENESS, lambda line: requests.put(decode_request(line)))
    if sys.platform == "linux":
        import resource

        soft_limit = resource.getrlimit(resource.RLIMIT_DATA)[0]
        if not 0 <= soft_limit < MAX_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Imported here so that the imports also run at low priority.
    from engine.audio.decoder import decode_excerpts
    from engine.audio.features import compute_features

    _send_result(AnalysisResult())
    while True:
        request = requests.get()
        path = os.fsdecode(request.path)
        if sys.platform != "win32":
            # SIGPROF has no handler, so it terminates the process even inside native code.
            signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS_PER_FILE)
        try:
            features = compute_features(decode_excerpts(path, request.time_range))
            _send_result(AnalysisResult(features=features.astype("<f2").tobytes()))
        except MemoryError:
            _send_result(AnalysisResult(failure="it needs too much memory"))
        except BadInputError as error:
            _send_result(AnalysisResult(failure=str(error) if os.access(path, os.R_OK) else None))


def _send_result(result: AnalysisResult) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
