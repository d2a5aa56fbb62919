"""The finest level of boxes, made in one pass over the observations with a hash table and no sort."""

from typing import NamedTuple

import numpy as np

from vsderive.sums.fast.boxes import Level
from vsderive.sums.fast.chebyshev import NARROWEST, unit_nodes
from vsderive.sums.fast.compiling import compiled, inner, workspace
from vsderive.sums.fast.sample import Sample, new_table
from vsderive.sums.fast.simd import POWERS, add_powers
from vsderive.sums.fast.threads import in_chunks

_STAGE = 256  # observations whose boxes are worked out together, with vector instructions
_FARTHEST = 2.0**61
# Nodes stop short of the ends of their box, so that they sort into the same coarser boxes as its observations. They
# are multiples of 2**-10 of its width, so that they are exact however far it is from 0.
_NODES = np.rint(504 * unit_nodes(POWERS)) / 1024
_POWERS_TO_WEIGHTS = np.ascontiguousarray(np.linalg.inv(np.vander(_NODES, increasing=True)))


class Boxes(NamedTuple):
    keys: np.ndarray
    """Box k covers [k, k + 1) widths."""
    counts: np.ndarray
    """(boxes, 2): how many observations, and how many differ from the first. They only tell whether a box needs nodes,
    so counting stops once it does."""
    first: np.ndarray
    """(boxes, POWERS): the first rows to fall in each."""
    powers: np.ndarray
    """(boxes, rows of weights, POWERS): moments about the middle, in widths."""


def unsorted_level(sample: Sample, level: int, expected_boxes: int) -> Level | None:
    """POWERS nodes for each crowded box of width 2**level. None if the boxes are too many, or too narrow for nodes."""
    design, rows, width = sample.design, 1 + len(sample.channels), 2.0**level
    data = design.X.reshape(-1), design.weights, sample.channels

    def job(start: int, stop: int) -> Boxes | None:
        room = 4 << expected_boxes.bit_length()
        while room < min(max(4096, stop - start), 1 << 18):
            counts, first = np.empty((room, 2), dtype=np.intp), np.empty((room, POWERS), dtype=np.intp)
            powers = workspace(room * rows * POWERS, np.empty).reshape(room, rows, POWERS)
            boxes, slots = Boxes(np.empty(room), counts, first, powers), np.zeros(2 * room, dtype=np.uint32)
            scratch = np.full(len(slots), np.nan), np.empty((2, _STAGE)), np.empty(_STAGE, dtype=np.uint64)
            used = _collect(*data, start, stop, 1 / width, slots, *scratch, boxes)
            if used >= 0:
                return Boxes(*(array[:used] for array in boxes))
            room *= 8
        return None

    parts = in_chunks(job, design.count, 2.0, most=design.count // (256 * expected_boxes))
    if None in parts:
        return None
    boxes = parts[0] if len(parts) == 1 else Boxes(*map(np.concatenate, zip(*parts, strict=True)))
    assert boxes is not None
    order = boxes.keys.argsort(kind="stable" if len(parts) > 1 else None)
    entries, replaced = np.empty((POWERS * len(order), 1 + rows)), np.empty((len(order), 3))
    size, crowded = _list_entries(*data, boxes, order, width, entries, replaced)
    if size < 0:
        return None
    table = new_table(1 + rows, size)
    table[:, :size] = entries[:size].T
    return Level(table, np.ascontiguousarray(replaced[:crowded].T), width)


@compiled
def _collect(
    x: np.ndarray,
    weights: np.ndarray,
    channels: np.ndarray,
    start: int,
    stop: int,
    scale: float,
    slots: np.ndarray,
    settled: np.ndarray,
    places: np.ndarray,
    hashes: np.ndarray,
    boxes: Boxes,
) -> int:
    """Add each observation's powers to its box. Returns the boxes used, or -1 if there are too many.

    `slots` holds a box's index plus 1, and `settled` its key once counting has stopped. `hashes` holds the slots of a
    stage of observations, and then their offsets in the powers.
    """
    keys, counts, first, powers = boxes
    used, mask, rows = 0, np.uint64(len(slots) - 1), powers.shape[1]
    # The 4096 boxes around the first observation hash to consecutive slots.
    base = np.int64(x[start] * scale if abs(x[start] * scale) < _FARTHEST else 0.0) - 2048
    for begin in range(np.uint64(start), np.uint64(stop), np.uint64(_STAGE)):
        size = np.uint64(_STAGE) if begin + np.uint64(_STAGE) < np.uint64(stop) else np.uint64(stop) - begin
        for j in range(size):
            place = x[begin + j] * scale
            key = np.floor(place)
            whole = np.int64(key if abs(key) < _FARTHEST else 0.0) - base
            places[0, j], places[1, j] = key, place - key - 0.5
            hashes[j] = np.uint64(whole + (whole >> 12) * 40503) & mask
        for j in range(size):
            i, key, slot = begin + j, places[0, j], hashes[j]
            if settled[slot] != key:
                if len(weights) and weights[i] == 0:
                    hashes[j], places[1, j] = 0, 0.0  # it adds nothing, so any box will do
                    continue
                while slots[slot] and keys[slots[slot] - 1] != key:
                    slot = (slot + np.uint64(7919)) & mask
                if not slots[slot]:
                    if used == len(keys) or not abs(key) < _FARTHEST:
                        return -1
                    keys[used], counts[used, 0], counts[used, 1] = key, 0, 0
                    for row in range(rows):
                        for k in range(POWERS):
                            powers[used, row, k] = 0.0
                    used += 1
                    slots[slot] = used
                box = slots[slot] - 1
                if counts[box, 0] < POWERS:
                    first[box, counts[box, 0]] = i
                counts[box, 0] += 1
                counts[box, 1] += x[i] != x[first[box, 0]]
                if counts[box, 0] > POWERS and counts[box, 1] > 0:
                    settled[slot] = key
            hashes[j] = (slots[slot] - 1) * rows * POWERS
        # With no look-up between them, the additions overlap. The usual case is quicker in a loop of its own.
        if rows == 2 and not len(weights):
            for j in range(size):
                t, offset = places[1, j], np.int64(hashes[j])
                add_powers(powers, offset, t, 1.0)
                add_powers(powers, offset + POWERS, t, channels[0, begin + j])
            continue
        for j in range(size):
            t, offset, weight = places[1, j], np.int64(hashes[j]), weights[begin + j] if len(weights) else 1.0
            add_powers(powers, offset, t, weight)
            for row in range(1, rows):
                add_powers(powers, offset + row * POWERS, t, weight * channels[row - 1, begin + j])
    return used


@inner
def _merge(x: np.ndarray, boxes: Boxes, box: int, other: int) -> None:
    """Add to a box what another chunk of the data found for the same key."""
    _, counts, first, powers = boxes
    for k in range(counts[other, 0]):
        if counts[box, 0] + k < POWERS:
            first[box, counts[box, 0] + k] = first[other, k]
        else:
            break
    counts[box, 0] += counts[other, 0]
    counts[box, 1] += counts[other, 1] + (x[first[box, 0]] != x[first[other, 0]])
    for row in range(powers.shape[1]):
        for k in range(POWERS):
            powers[box, row, k] += powers[other, row, k]


@compiled
def _list_entries(
    x: np.ndarray,
    weights: np.ndarray,
    channels: np.ndarray,
    boxes: Boxes,
    order: np.ndarray,
    width: float,
    entries: np.ndarray,
    replaced: np.ndarray,
) -> tuple[int, int]:
    """A level's table and `replaced`, transposed. Returns their lengths, or -1 if a box is too narrow for nodes."""
    keys, counts, first, powers = boxes
    size, crowded, read, rows = 0, 0, 0, powers.shape[1]
    while read < len(order):
        box = order[read]
        read += 1
        while read < len(order) and keys[order[read]] == keys[box]:
            _merge(x, boxes, box, order[read])
            read += 1
        if not counts[box, 1]:
            entries[size, 0] = x[first[box, 0]]
            for row in range(rows):
                entries[size, 1 + row] = powers[box, row, 0]
            size += 1
        elif counts[box, 0] <= POWERS:
            for k in range(counts[box, 0]):
                i, at = first[box, k], size
                for j in range(counts[box, 0]):
                    at += (x[first[box, j]] < x[i]) | ((x[first[box, j]] == x[i]) & (j < k))
                entries[at, 0], entries[at, 1] = x[i], weights[i] if len(weights) else 1.0
                for row in range(1, rows):
                    entries[at, 1 + row] = entries[at, 1] * channels[row - 1, i]
            size += counts[box, 0]
        elif NARROWEST * abs(keys[box]) > 1:
            return -1, 0
        else:
            for node in range(POWERS):
                entries[size + node, 0] = (keys[box] + 0.5 + _NODES[node]) * width
                for row in range(rows):
                    total = 0.0
                    for k in range(POWERS):
                        total += powers[box, row, k] * _POWERS_TO_WEIGHTS[k, node]
                    entries[size + node, 1 + row] = total
            replaced[crowded, 0], replaced[crowded, 1] = entries[size, 0], entries[size + POWERS - 1, 0]
            replaced[crowded, 2] = powers[box, 0, 0]
            size, crowded = size + POWERS, crowded + 1
    return size, crowded
