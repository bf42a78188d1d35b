"""One body for each call, with a blocking face and an awaitable one.

Every call is written as a coroutine. Under `AsyncClient` it is awaited as usual. Under `Client`,
all that it awaits blocks instead of suspending (see `_io`), so one `send` runs it to its end, with
no event loop and no thread. The descriptors here pick the face, at run time and for type checkers.

Inside the package, `await Files.read(files, path)` calls a body whatever the face.
"""

from __future__ import annotations

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from types import MethodType
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    TypeVar,
    cast,
    overload,
)

if TYPE_CHECKING:
    from ._transport import Transport
    from .models import SandboxInfo

P = ParamSpec("P")
R = TypeVar("R")


class Face:
    """The base of `Sandbox` and `AsyncSandbox`, which tells the two worlds apart."""

    def __init__(self, transport: Transport, info: SandboxInfo) -> None:
        raise NotImplementedError


class Blocking(Face):
    pass


class Awaiting(Face):
    pass


S = TypeVar("S", bound=Face, covariant=True)


class Faced(Protocol[S]):
    @property
    def _sandbox_type(self) -> type[S]: ...


def finish(steps: Coroutine[Any, Any, R]) -> R:
    try:
        steps.send(None)
    except StopIteration as end:
        return cast(R, end.value)
    steps.close()
    raise RuntimeError("a blocking call met something asynchronous: use AsyncClient")


def iterate(items: AsyncGenerator[R, None]) -> Generator[R, None, None]:
    try:
        while True:
            try:
                item = finish(items.__anext__())
            except StopAsyncIteration:
                return
            yield item
    finally:
        finish(items.aclose())


class _Method:
    def __init__(self, body: Callable[..., Any], block: Callable[[Any], Any]) -> None:
        @functools.wraps(body)
        def blocking(*args: Any, **kwargs: Any) -> Any:
            return block(body(*args, **kwargs))

        self._body = body
        self._blocking = blocking

    def _bind(self, instance: Faced[Face] | None, owner: type) -> Any:
        face = owner if instance is None else instance._sandbox_type
        function = self._blocking if issubclass(face, Blocking) else self._body
        return function if instance is None else MethodType(function, instance)


class call(_Method, Generic[P, R]):
    """A method that returns its result, or an awaitable of it."""

    def __init__(self, body: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]) -> None:
        super().__init__(body, finish)

    @overload
    def __get__(
        self, instance: None, owner: type
    ) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]: ...
    @overload
    def __get__(self, instance: Faced[Blocking], owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(
        self, instance: Faced[Awaiting], owner: type
    ) -> Callable[P, Coroutine[Any, Any, R]]: ...
    def __get__(self, instance: Faced[Face] | None, owner: type) -> Any:
        return self._bind(instance, owner)


class series(_Method, Generic[P, R]):
    """A method whose items come lazily, to `for` or to `async for`."""

    def __init__(self, body: Callable[Concatenate[Any, P], AsyncGenerator[R, None]]) -> None:
        super().__init__(body, iterate)

    @overload
    def __get__(
        self, instance: None, owner: type
    ) -> Callable[Concatenate[Any, P], AsyncGenerator[R, None]]: ...
    @overload
    def __get__(
        self, instance: Faced[Blocking], owner: type
    ) -> Callable[P, Generator[R, None, None]]: ...
    @overload
    def __get__(
        self, instance: Faced[Awaiting], owner: type
    ) -> Callable[P, AsyncGenerator[R, None]]: ...
    def __get__(self, instance: Faced[Face] | None, owner: type) -> Any:
        return self._bind(instance, owner)
