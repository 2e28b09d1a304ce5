"""The whole way from drawings to images of signs."""

from collections.abc import Iterator

import joblib
import numpy as np

from roadsigns.core.sampling import stream
from roadsigns.core.threads import usable_cores
from roadsigns.render.camera import photographed
from roadsigns.render.plate import made, worn
from roadsigns.render.scene import background, staged

_IMAGES_PER_BATCH = 256
_CANVAS = 4 / 3  # times the size of the result
_USES = 4  # of each made plate and each background, as making them takes most of the time
_BATCHES_PER_PROCESS = 10  # fewer do not pay for its start


def rendered(
    drawings: np.ndarray, chosen: np.ndarray, size: int, seed: int, purpose: str
) -> Iterator[np.ndarray]:
    """One image (size, size, 3) for each of the `chosen` positions in `drawings`, in batches."""
    starts = range(0, len(chosen), _IMAGES_PER_BATCH)

    def task(start: int) -> object:
        rng = stream(seed, purpose, start)
        used, positions = np.unique(chosen[start : start + _IMAGES_PER_BATCH], return_inverse=True)
        return joblib.delayed(_batch)(drawings[used], positions, np.array(rng.choice(drawings)), size, rng)

    # Processes, since threads would spend these many small calls waiting for Python's lock.
    processes = int(np.clip(len(starts) // _BATCHES_PER_PROCESS, 1, usable_cores()))
    wave = processes * _BATCHES_PER_PROCESS  # so that finished batches never pile up in memory
    with joblib.Parallel(processes, max_nbytes=None) as parallel:
        for first in range(0, len(starts), wave):
            yield from parallel(map(task, starts[first : first + wave]))


def _batch(
    drawings: np.ndarray, chosen: np.ndarray, neighbour: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    canvas = round(size * _CANVAS)
    backgrounds = [background(canvas, rng) for _ in chosen[::_USES]]
    other = worn(made(neighbour, canvas, rng), rng)
    images = np.empty((len(chosen), size, size, 3), np.uint8)
    for at, number in enumerate(chosen):
        if at % _USES == 0 or number != chosen[at - 1]:
            plate = made(drawings[number], canvas, rng)
        scene = staged(worn(plate, rng), other, backgrounds[at % len(backgrounds)], rng)
        images[at] = photographed(scene, size, rng)
    return images
