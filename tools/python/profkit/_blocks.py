"""Timed blocks and ticks."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, Optional, overload

from . import _session as session
from ._basics import IS_ON, now, text_of
from ._cuda import synchronize
from ._live_log import log
from ._spans import CONTINUES, FAILED, MOST_WAITING_FIELDS, spans, ticks
from ._tracks import Track, busy, current_track
from ._wrapping import Extent, Function, code_of, decorate, is_decoratable, name_of, wrap

if TYPE_CHECKING:
    from ._tracks import Entry

    # A name, a file and a line.
    Place = tuple[str, Optional[str], int]

_MOST_KNOWN_SITES = 4096
_next_number = itertools.count(1).__next__
_get_frame = sys._getframe


def _is_failure(error: BaseException) -> bool:
    if isinstance(error, SystemExit):
        return error.code not in (None, 0)
    return not isinstance(error, GeneratorExit)


class Block:
    """What `profkit.block` gives. Its instances live on tracks, so many may use it at once."""

    __slots__ = ("place", "description", "sync")

    def __init__(self, place: Place, description: Optional[str], sync: bool) -> None:
        self.place = place
        self.description = description
        self.sync = sync

    def __enter__(self, previous: int = 0) -> Block:
        if self.sync:
            synchronize()
        track = current_track()
        stack = track.stack
        if not stack:
            busy[track.owner] = track
            if track.pool is not None:
                track.pool.pop(track, None)
        if log.path:
            log.begin(track, self)
        stack.append((self, now(), _next_number(), previous))
        return self

    def __exit__(self, kind: object, error: Optional[BaseException], traceback: object) -> None:
        if self.sync:
            synchronize()
        end = now()
        track = current_track()
        stack = track.stack
        if stack and stack[-1][0] is self:
            _, start, number, previous = stack.pop()
        elif found := self._take_from_elsewhere(track):
            track, (_, start, number, previous) = found
            stack = track.stack
        else:
            return
        flags = FAILED if error is not None and _is_failure(error) else 0
        if previous:
            flags |= CONTINUES
        spans.extend((start, end, number, self, track, len(stack), flags, previous))
        if not stack:
            busy.pop(track.owner, None)
            if track.pool is not None:
                track.pool[track] = None
        if log.path:
            log.end(track, self, end - start, error if flags & FAILED else None)
        if len(spans) >= MOST_WAITING_FIELDS or session.current.has_ended:
            session.current.flush()

    def _take_from_elsewhere(self, own: Track) -> Optional[tuple[Track, Entry]]:
        """A generator can leave a block out of turn, or in another thread or task. One that began
        before a fork is the parent's, and is nowhere."""
        for track in (own, *list(busy.values())):
            for entry in track.stack[::-1]:
                if entry[0] is self:
                    track.stack.remove(entry)
                    return track, entry
        return None

    def __call__(self, function: Function) -> Function:
        decorated: Function = decorate(function, self._wrap)
        return decorated

    def _wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        import inspect

        name, file, line = self.place
        if code := code_of(function):
            file, line = code.co_filename, code.co_firstlineno
        own = Block((name_of(function) if name is _UNNAMED else name, file, line),
                    self.description, self.sync)
        yields = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        if yields:
            return wrap(function, lambda: _Pieces(own), Extent.ITEM)
        return wrap(function, lambda: own, Extent.ITEM)


class _Pieces:
    """One call of a generator: a piece for each time that it runs, and none for its consumer."""

    def __init__(self, whole: Block) -> None:
        self._whole = whole
        self._track: Optional[Track] = None
        self._number = 0

    def __enter__(self) -> None:
        track = current_track()
        self._whole.__enter__(self._number if track is self._track else 0)
        self._track, self._number = track, track.stack[-1][2]

    def __exit__(self, kind: object, error: Optional[BaseException], traceback: object) -> None:
        self._whole.__exit__(kind, error, traceback)
        if self._whole.description is not None:
            self._whole = Block(self._whole.place, None, self._whole.sync)


class _Unnamed(str):
    """Known by its identity, so that a decorator can put the function's name in its place."""


_UNNAMED = _Unnamed("[unnamed]")

# By name, id of the code and instruction. Hashing code and finding a frame's line both take time
# that grows with the function. The code is kept so that its id stays its own.
_sites: dict[tuple[object, int, int], tuple[Block, CodeType]] = {}


def _block_at(name: object, frame: FrameType) -> Block:
    code = frame.f_code
    text = _UNNAMED if name is None else text_of(name)
    new = Block((text, code.co_filename, frame.f_lineno or 0), None, False)
    if name is None or type(name) is str:
        if len(_sites) >= _MOST_KNOWN_SITES:
            _sites.clear()
        _sites[name, id(code), frame.f_lasti] = new, code
    return new


@overload
def block(name: Function) -> Function: ...  # type: ignore[misc]


@overload
def block(name: object = None, description: object = None, *, sync: bool = False) -> Block: ...


def block(name: object = None, description: object = None, *, sync: bool = False) -> Any:
    """Times a `with` statement, or each call of the function that it decorates.

    Blocks nest within a thread or an asyncio task. Those of one name and path add up, while the
    description belongs to this instance. `sync` waits for CUDA at both ends.
    """
    frame = _get_frame(1)
    try:
        plain = _sites[name, id(frame.f_code), frame.f_lasti][0]
    except (KeyError, TypeError):
        if is_decoratable(name):
            return decorate(name, _block_at(None, frame)._wrap)
        plain = _block_at(name, frame)
    if description is None and not sync:
        return plain
    return Block(plain.place, None if description is None else text_of(description), sync)


def tick(label: object = None, *, sync: bool = False) -> None:
    """Marks this moment in the innermost block. Outside any, it is a block of no length."""
    if not IS_ON:
        return
    if sync:
        synchronize()
    track = current_track()
    time = now()
    frame = _get_frame(1)
    file, line = frame.f_code.co_filename, frame.f_lineno or 0
    text = None if label is None else text_of(label)
    if stack := track.stack[-1:]:
        number = stack[0][2]
    else:
        number = _next_number()
        instant = Block((text or "[tick]", file, line), None, False)
        spans.extend((time, time, number, instant, track, 0, 0, 0))
    ticks.extend((time, track, number, text, f"{file}:{line}"))
    if log.path:
        log.tick(track, text, file, line)
    if len(ticks) >= MOST_WAITING_FIELDS or session.current.has_ended:
        session.current.flush()


class _NoBlock:
    def __enter__(self) -> _NoBlock:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        pass

    def __call__(self, function: Function) -> Function:
        return function


def _no_block(name: object = None, description: object = None, sync: bool = False) -> Any:
    return _NO_BLOCK if type(name) is str or not is_decoratable(name) else name


_NO_BLOCK = _NoBlock()
if not IS_ON:
    block = _no_block  # noqa: F811
