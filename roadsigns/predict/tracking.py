"""Following each sign from frame to frame, and joining what the frames say about it."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from roadsigns.core.boxes import areas, centres
from roadsigns.predict.sighting import Sighting

_LONGEST_GAP = 1.5  # seconds for which a sign may be hidden
_SHORTEST_STAY, _MOST_NEEDED = 0.2, 3  # seconds, and frames. Whatever flickers for less is no sign
_EVIDENCE = 5  # frames, the clearest of a sign
_CLEAR_SIDE = 64  # pixels. A larger sign is no easier to read
_CUT_OFF_WEIGHT = 0.5  # of a frame in which the sign touches the edge
_RECENT = 4  # frames that give its speed

# How far a sign may be from where it is expected: in its own sides, and per second in frame diagonals.
_WOBBLE, _UNKNOWN_SPEED, _SWERVE = 0.6, 0.8, 0.1
_SPEED_ERROR = 0.6  # and as a share of the way that it is expected to go
_SIZE_WOBBLE, _GROWTH = 0.4, 1.0  # in log scale, and the same per second
_ALIKE = 0.5  # answers that agree less belong to one sign only if their boxes meet


@dataclass(frozen=True)
class Moment:
    time: float
    """Seconds from the start."""
    frame: int
    size: tuple[int, int]


class Track:
    """One physical sign."""

    def __init__(self, moment: Moment, sighting: Sighting) -> None:
        self.times: list[float] = []
        self.boxes: list[np.ndarray] = []
        self._clearest: list[tuple[float, int, Moment, Sighting]] = []
        self.add(moment, sighting)

    def add(self, moment: Moment, sighting: Sighting) -> None:
        box = sighting.box
        self.times.append(moment.time)
        self.boxes.append(box)
        is_cut_off = box[:2].min() < 1 or (moment.size - box[2:]).min() < 1
        clarity = sighting.confidence * np.tanh(areas(box) ** 0.5 / _CLEAR_SIDE) * _CUT_OFF_WEIGHT**is_cut_off
        self._clearest = heapq.nlargest(
            _EVIDENCE, [*self._clearest, (clarity, -moment.frame, moment, sighting)]
        )
        weights = [clarity for clarity, *_ in self._clearest]
        self.probabilities = np.average([one.probabilities for *_, one in self._clearest], 0, weights)

    def verdict(self) -> tuple[Moment, Sighting]:
        """Its best frame, with the joined evidence in place of that frame's own."""
        seen = [one for *_, one in self._clearest]
        # A mean would let one blurred frame refuse the sign, and a maximum would let one fluke pass.
        probabilities = np.median([one.probabilities for one in seen], axis=0)
        chance = float(np.median([one.chance for one in seen]))
        return self._clearest[0][2], replace(seen[0], chance=chance, probabilities=probabilities)

    def cost(self, moment: Moment, sighting: Sighting) -> float:
        """Of taking the `sighting` for this sign. Infinite where it cannot be."""
        waited, last = moment.time - self.times[-1], self.boxes[-1]
        first = max(len(self.times) - _RECENT, 0)
        span = self.times[-1] - self.times[first]
        way = (centres(last) - centres(self.boxes[first])) * waited / span if span > 0 else np.zeros(2)
        distance = np.linalg.norm(centres(sighting.box) - centres(last) - way)
        agreement = np.sqrt(self.probabilities * sighting.probabilities).sum()
        reach = _WOBBLE * areas(last) ** 0.5
        if agreement >= _ALIKE:
            speed = (_SWERVE if span > 0 else _UNKNOWN_SPEED) * np.hypot(*moment.size)
            reach += speed * waited + _SPEED_ERROR * np.linalg.norm(way)
        resized = abs(np.log(areas(sighting.box) / areas(last))) / 2 / (_SIZE_WOBBLE + _GROWTH * waited)
        if max(distance / reach, resized) > 1:
            return np.inf
        return distance / areas(last) ** 0.5 + resized + 1 - agreement + waited


def tracks(frames: Iterable[tuple[Moment, list[Sighting]]]) -> Iterator[Track]:
    """Each sign once, as soon as it has left."""
    followed: list[Track] = []
    recent = deque[float](maxlen=_MOST_NEEDED)

    def lasted(track: Track) -> bool:
        interval = (recent[-1] - recent[0]) / max(len(recent) - 1, 1)
        return len(track.times) >= len(recent) or len(track.times) * interval >= _SHORTEST_STAY

    for moment, seen in frames:
        gone = [track for track in followed if moment.time - track.times[-1] > _LONGEST_GAP]
        # In a time lapse, each frame comes later than that.
        gone = [track for track in gone if track.times[-1] < recent[-1]]
        recent.append(moment.time)
        yield from filter(lasted, gone)
        followed = [track for track in followed if track not in gone]
        followed += [Track(moment, one) for one in _unmatched(followed, moment, seen)]
    yield from filter(lasted, followed)


def _unmatched(followed: list[Track], moment: Moment, seen: list[Sighting]) -> list[Sighting]:
    """Add each sighting to the track that it fits best, and return those that fit none."""
    costs = np.array([[track.cost(moment, one) for one in seen] for track in followed])
    left = dict(enumerate(seen))
    while costs.size and np.isfinite(costs.min()):
        row, column = divmod(int(costs.argmin()), len(seen))
        followed[row].add(moment, left.pop(column))
        costs[row], costs[:, column] = np.inf, np.inf
    return list(left.values())
