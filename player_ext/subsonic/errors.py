"""Errors of a Subsonic server. No message contains a password or a token."""

from engine.errors import SegueError


class SubsonicError(SegueError):
    """The server is unusable, or its response is invalid."""


class ServerUnreachableError(SubsonicError):
    """The connection failed or timed out."""


class AuthenticationError(SubsonicError):
    """The password is missing or was rejected. Retrying could get the account blocked."""


class RequestRejectedError(SubsonicError):
    """The server answered with the API error `code`."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code
