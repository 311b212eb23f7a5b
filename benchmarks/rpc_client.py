"""A JSON-RPC client that starts `segue serve` and records the latency of each call."""

import json
import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any, Self

import numpy as np

from benchmarks.processes import SEGUE_EXECUTABLE, ResourceUsage, read_process_usage

BATCH_SIZE = 5000


class RpcClient:
    def __init__(self, data_directory: Path) -> None:
        self.latencies: dict[str, list[float]] = defaultdict(list)  # Seconds, by method.
        self._process = subprocess.Popen(
            [SEGUE_EXECUTABLE, "serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"SEGUE_HOME": str(data_directory)},
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def call_method(self, method: str, **params: object) -> Any:
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        start_time = time.perf_counter()
        self._process.stdin.write(request.encode() + b"\n")
        self._process.stdin.flush()
        response_line = self._process.stdout.readline()
        self.latencies[method].append(time.perf_counter() - start_time)
        response = json.loads(response_line)
        if "error" in response:
            raise RuntimeError(f"{method} failed: {response['error']}")
        return response["result"]

    def send_in_batches(self, method: str, parameter_name: str, items: Sequence[object]) -> None:
        for batch in batched(items, BATCH_SIZE, strict=False):
            self.call_method(method, **{parameter_name: batch})

    def pop_percentile_ms(self, method: str, percentile: float) -> float:
        """Return a percentile of the recorded latencies of `method`, and clear them."""
        return 1000 * float(np.percentile(self.latencies.pop(method), percentile))

    def read_server_usage(self) -> ResourceUsage:
        return read_process_usage(self._process.pid)
