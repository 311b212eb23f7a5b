"""The decorator that makes a player's commands asynchronous."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, Protocol


class CallDispatcher(Protocol):
    def post_call(self, call: Callable[[], None]) -> None:
        """Queue `call` to run on the dispatcher's thread, and return immediately."""


def run_on_player_thread[Dispatcher: CallDispatcher, **Parameters](
    method: Callable[Concatenate[Dispatcher, Parameters], None],
) -> Callable[Concatenate[Dispatcher, Parameters], None]:
    """Route each call of `method` through its instance's `post_call`."""

    @functools.wraps(method)
    def post_method_call(self: Dispatcher, /, *args: Any, **kwargs: Any) -> None:
        self.post_call(lambda: method(self, *args, **kwargs))

    return post_method_call
