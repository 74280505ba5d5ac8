"""Numbering 64-bit keys, with open-addressing hash tables."""

import numpy as np

from lect.core.arrays import Ints, Ints32, Keys
from lect.runtime.kernels import kernel


@kernel
def find_slot(slots: Ints32, known: Keys, key: np.uint64) -> np.uint64:
    """The slot that holds the number of `key`, or the empty one (-1) where it would go."""
    mask = np.uint64(len(slots) - 1)
    slot = (key >> np.uint64(32)) & mask
    while slots[slot] >= 0 and known[np.uint32(slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _fill(slots: Ints32, known: Keys) -> None:
    for number in range(len(known)):
        slots[find_slot(slots, known, known[number])] = number


@kernel
def _find(slots: Ints32, known: Keys, keys: Keys) -> Ints32:
    numbers = np.empty(len(keys), np.int32)
    for position in range(len(keys)):
        numbers[position] = slots[find_slot(slots, known, keys[position])]
    return numbers


@kernel
def _add(
    slots: Ints32, known: Keys, count: int, keys: Keys, numbers: Ints32, first: Ints
) -> tuple[int, int]:
    """Number keys until `known` is full. Gives how many were read, and the new count."""
    for position in range(len(keys)):
        slot = find_slot(slots, known, keys[position])
        if slots[slot] < 0:
            if count == len(known):
                return position, count
            slots[slot] = count
            known[count] = keys[position]
            first[count] = position
            count += 1
        numbers[position] = slots[slot]
    return len(keys), count


class KeyIndex:
    """Gives each distinct well-mixed key a number, in order of first appearance."""

    def __init__(self, distinct: Keys | None = None) -> None:
        self._known = np.empty(0, np.uint64) if distinct is None else distinct
        self._count = len(self._known)
        self._rebuild()

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Keys:
        return self._known[: self._count]

    def find(self, keys: Keys) -> Ints32:
        """Each key's number, or -1."""
        return _find(self.slots, self._known, keys)

    def add(self, keys: Keys) -> tuple[Ints32, Ints]:
        """Each key's number, and the position in `keys` where each new number first stands."""
        numbers, firsts, done = np.empty(len(keys), np.int32), [], 0
        while True:
            before, first = self._count, np.empty(len(self._known), np.int64)
            read, self._count = _add(
                self.slots, self._known, before, keys[done:], numbers[done:], first
            )
            firsts.append(first[before : self._count] + done)
            done += read
            if done == len(keys):
                return numbers, np.concatenate(firsts)
            room = np.empty(max(3 * self._count, 4096), np.uint64)
            self._known = np.concatenate([self._known, room])
            self._rebuild()

    def _rebuild(self) -> None:
        self.slots = np.full(2 << max(len(self._known) - 1, 1).bit_length(), -1, np.int32)
        _fill(self.slots, self.keys)
