"""The order of episodes in a new trace: after each comes one that followed its state in some recording."""

from collections import defaultdict

import numpy as np

from tracemix.mixer.copies import check_copies
from tracemix.mixer.model.format import Episodes
from tracemix.traces.table import Ints

VARIATION = 0.1
"""The standard deviation of the logarithm of the factor on a pause or a size."""
_FIRST, _LAST = -1, -2


class _Decks:
    """Deals episodes like cards, none twice before all have come, which keeps rates near the recorded ones."""

    def __init__(self, cards: dict[int, list[int]], random: np.random.RandomState) -> None:
        self._cards, self._random = cards, random
        self._left: dict[int, list[int]] = {}

    def top(self, deck: int) -> int:
        if not self._left.get(deck):
            self._left[deck] = self._random.permutation(self._cards[deck]).tolist()
        return self._left[deck][-1]

    def deal(self, deck: int) -> int:
        self.top(deck)
        return self._left[deck].pop()


def walk(episodes: Episodes, own: Ints, length_ns: int, random: np.random.RandomState) -> tuple[Ints, Ints]:
    """Episodes from `own` that cover `length_ns`, and the time that each takes.

    An app's launch or exit can outweigh all its other work, so the recordings' first and last episodes are not left
    to chance: one of each comes in every mean length of a recording.
    """
    check_copies(length_ns / episodes.length_ns[own].mean(), "duration", "Shorten it.")
    state, lengths, pauses = episodes.state.tolist(), episodes.length_ns.tolist(), episodes.free_pause_ns.tolist()
    cards = _cards(episodes, own)
    recorded_ns = int(episodes.length_ns[own].sum())
    every = {end: recorded_ns / len(cards[end]) if end in cards else np.inf for end in (_FIRST, _LAST)}
    due = {_FIRST: 0.0, _LAST: every[_LAST]}
    decks = _Decks({_FIRST: own.tolist(), _LAST: own.tolist()} | cards, random)

    steps: list[tuple[int, int]] = []
    elapsed, now = 0, _FIRST
    while elapsed < length_ns:
        deck = now if now in cards and elapsed < due[_FIRST] else _FIRST
        if steps and elapsed + lengths[decks.top(deck)] + lengths[decks.top(_LAST)] >= due[_LAST]:
            deck = _LAST
        if deck in due:
            due[deck] += every[deck]
        episode = decks.deal(deck)
        factor = random.lognormal(-(VARIATION**2) / 2, VARIATION)
        steps.append((episode, lengths[episode] + round(pauses[episode] * (factor - 1))))
        elapsed += steps[-1][1]
        now = now if deck == _LAST else state[episode]
    chosen, taken = np.array(steps).T
    return chosen, taken


def _cards(episodes: Episodes, own: Ints) -> dict[int, list[int]]:
    """For each state, the episodes that came next. A recording's end leads back to its middle, past its launch."""
    cards: dict[int, list[int]] = defaultdict(list)
    recording = np.cumsum(episodes.opens_recording)[own]
    for part in np.split(own, np.flatnonzero(np.diff(recording)) + 1):
        run = part.tolist()
        again = run[0]
        if episodes.opens_recording[run[0]]:
            cards[_FIRST].append(run[0])
            if len(run) > 2:
                cards[_LAST].append(run.pop())
            again = run[len(run) // 2]
        for episode, follower in zip(run, [*run[1:], again], strict=True):
            if not episodes.opens_recording[follower]:
                cards[int(episodes.state[episode])].append(follower)
    return dict(cards)
