"""The records of blocks and ticks that wait to be written, and their chunks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import _chunks as chunks
from . import _session as session
from ._basics import after_fork_in_child, now
from ._tracks import busy

OPEN, FAILED, CONTINUES = 1, 2, 4
_BLOCK_ROLE = 1

# Fields end to end, which costs no object for each record and lets C code turn whole columns.
# A span is start, end, number, block, track, depth, flags and previous.
spans: list[Any] = []
SPAN_FIELDS = 8
MOST_WAITING_FIELDS = 4096 * SPAN_FIELDS
# A tick is time, track, the span's number, label and position.
ticks: list[Any] = []
_TICK_FIELDS = 5


def _pack_spans(draft: chunks.Draft, fields: list[Any]) -> bytes:
    starts, ends, numbers, blocks, tracks, depths, flags, previous = (
        fields[column::SPAN_FIELDS] for column in range(SPAN_FIELDS)
    )
    distinct = dict.fromkeys(blocks)
    places = {
        (name, file, line): draft.function(name, file, line, _BLOCK_ROLE)
        for name, file, line in dict.fromkeys(block.place for block in distinct)
    }
    function_of = {block: places[block.place] for block in distinct}
    description_of = {block: draft.string(block.description) for block in distinct}
    track_of = {track: draft.track(*track.ids_and_names()) for track in dict.fromkeys(tracks)}
    return b"".join(map(
        chunks.SPAN_TABLE.record.pack, starts, ends, numbers, map(function_of.get, blocks),
        map(track_of.get, tracks), depths, flags, map(description_of.get, blocks), previous,
    ))


def _pack_ticks(draft: chunks.Draft, fields: list[Any]) -> bytes:
    times, tracks, numbers, labels, positions = (
        fields[column::_TICK_FIELDS] for column in range(_TICK_FIELDS)
    )
    track_of = {track: draft.track(*track.ids_and_names()) for track in dict.fromkeys(tracks)}
    return b"".join(map(
        chunks.TICK_TABLE.record.pack, times, map(track_of.get, tracks), numbers,
        map(draft.string, labels), map(draft.string, positions),
    ))


def _drain() -> Iterator[chunks.Chunk]:
    """Other threads go on meanwhile. In this order every tick's block is among the records, and
    the record of a block that has just ended comes after the one that shows it open."""
    waiting_ticks = ticks[:]
    stacks = [(track, track.stack[:]) for track in list(busy.values())]
    finished = spans[:]
    end = now()
    fields: list[Any] = []
    for track, stack in stacks:
        for depth, (block, start, number, previous) in enumerate(stack):
            flags = OPEN | (previous and CONTINUES)
            fields += start, end, number, block, track, depth, flags, previous
    if fields or finished or waiting_ticks:
        draft = chunks.Draft()
        draft.add_packed(chunks.SPAN_TABLE, _pack_spans(draft, fields + finished))
        draft.add_packed(chunks.TICK_TABLE, _pack_ticks(draft, waiting_ticks))
        yield draft.seal(chunks.SPANS)
        del spans[:len(finished)], ticks[:len(waiting_ticks)]


session.sources.append(_drain)
after_fork_in_child(spans.clear)
after_fork_in_child(ticks.clear)
