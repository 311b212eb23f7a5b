"""Running the `segue` command, in a subprocess or in the test's process."""

import json
import sys

from click.testing import CliRunner

from ui.cli.main import main

SEGUE_COMMAND = (sys.executable, "-c", "from ui.cli.main import main; main(prog_name='segue')")


def invoke_cli(*arguments):
    """Return click's `Result`, which has the exit code, stdout and stderr."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run_segue(*arguments, expect_failure=False):
    """Check the exit code, and return the output, which is parsed if `--json` is an argument."""
    result = invoke_cli(*arguments)
    assert bool(result.exit_code) == expect_failure, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output


def encode_request(method, **params):
    """Return a JSON-RPC request line for `segue serve`."""
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return json.dumps(message).encode() + b"\n"
