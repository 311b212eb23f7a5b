"""A JSON-RPC 2.0 server for newline-delimited messages."""

import logging
from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from typing import Any, BinaryIO, Literal

import msgspec
from msgspec import UNSET, Raw, UnsetType

from engine.errors import BadInputError, SegueError
from engine.json_depth import validate_json_depth

MAX_LINE_BYTES = 64 << 20
MAX_BATCH_SIZE = 10_000
# Splitting a batch allocates memory for each item, however short, so count commas beforehand.
MAX_BATCH_COMMAS = 2_000_000

type MethodTable = Mapping[str, tuple[type, Callable[[Any], object]]]  # name: (schema, handler)
type Response = dict[str, object]

_logger = logging.getLogger(__name__)


class ErrorCode(IntEnum):
    PARSE_ERROR = -32700
    INVALID_REQUEST = -32600
    METHOD_NOT_FOUND = -32601
    INVALID_PARAMS = -32602
    INTERNAL_ERROR = -32603
    OPERATION_FAILED = -32000  # a valid request that failed, for example on a full disk


class _RequestId(msgspec.Struct):
    """Decoded separately, so that the response to an invalid request can include its id."""

    id: int | float | str | UnsetType | None = UNSET  # UNSET for a notification


class _Request(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    method: str
    params: Raw = Raw(b"{}")


def serve_requests(methods: MethodTable, input_stream: BinaryIO, output_stream: BinaryIO) -> None:
    """Respond to each message until the end of `input_stream`."""
    response: Response | list[Response] | None
    for line in _read_lines(input_stream):
        if line is None:
            cause = f"A message may hold at most {MAX_LINE_BYTES >> 20} MB"
            response = _create_error(None, ErrorCode.INVALID_REQUEST, cause)
        else:
            response = handle_message(methods, line)
        if response:
            output_stream.write(msgspec.json.encode(response) + b"\n")
            output_stream.flush()


def handle_message(methods: MethodTable, line: bytes) -> Response | list[Response] | None:
    """Handle one request or one batch. A notification has no response."""
    try:
        line.decode()  # Decoding to `Raw` does not validate UTF-8.
        validate_json_depth(line)
        message = msgspec.json.decode(line, type=Raw)
    except BadInputError as error:
        return _create_error(None, ErrorCode.PARSE_ERROR, f"Cannot read the message: {error}")
    except (ValueError, msgspec.DecodeError) as error:
        return _create_error(None, ErrorCode.PARSE_ERROR, f"Not JSON in UTF-8: {error}")
    if not line.lstrip().startswith(b"["):
        return _handle_request(methods, message)
    if line.count(b",") > MAX_BATCH_COMMAS:
        cause = f"A batch may hold at most {MAX_BATCH_COMMAS:,} commas"
        return _create_error(None, ErrorCode.INVALID_REQUEST, cause)
    batch = msgspec.json.decode(message, type=list[Raw])
    if not 0 < len(batch) <= MAX_BATCH_SIZE:
        cause = f"A batch holds 1 to {MAX_BATCH_SIZE} requests"
        return _create_error(None, ErrorCode.INVALID_REQUEST, cause)
    return [response for request in batch if (response := _handle_request(methods, request))]


def _handle_request(methods: MethodTable, message: Raw) -> Response | None:
    request_id = None
    try:
        request_id = msgspec.json.decode(message, type=_RequestId).id
        request = msgspec.json.decode(message, type=_Request)
    except msgspec.DecodeError as error:
        response_id = None if request_id is UNSET else request_id
        return _create_error(response_id, ErrorCode.INVALID_REQUEST, error)
    response = _call_method(methods, request, request_id)
    return None if request_id is UNSET else response


def _call_method(methods: MethodTable, request: _Request, request_id: object) -> Response:
    if request.method not in methods:
        cause = f"There is no method {request.method!r}"
        return _create_error(request_id, ErrorCode.METHOD_NOT_FOUND, cause)
    schema, handler = methods[request.method]
    try:
        result = handler(msgspec.json.decode(request.params, type=schema))
    except (msgspec.DecodeError, BadInputError) as error:
        return _create_error(request_id, ErrorCode.INVALID_PARAMS, error)
    except SegueError as error:
        return _create_error(request_id, ErrorCode.OPERATION_FAILED, error)
    except Exception as error:  # A bug in one request must not terminate the server.
        _logger.exception("%s failed", request.method)
        return _create_error(request_id, ErrorCode.INTERNAL_ERROR, repr(error))
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def _create_error(request_id: object, code: ErrorCode, cause: object) -> Response:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": str(cause)}}


def _read_lines(stream: BinaryIO) -> Iterator[bytes | None]:
    """Yield each non-blank line. Discard a line over `MAX_LINE_BYTES` in chunks, and yield None."""
    while line := stream.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = stream.readline(1 << 20)
            yield None
        elif not line.isspace():
            yield line
