"""The scout's batches. Each round cuts fresh patches, and adds those where the scout so far is wrong."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from roadsigns.core.boxes import overlaps
from roadsigns.core.device import mixed_precision, on_device
from roadsigns.core.sampling import stream
from roadsigns.core.scenes import Scene
from roadsigns.core.threads import on_all_cores
from roadsigns.finder.params import Params
from roadsigns.finder.pasting import Plates
from roadsigns.finder.patches import Cutter, Patches
from roadsigns.finder.scout import Scout
from roadsigns.predict.search import search
from roadsigns.training.loop import Drawn

_USES = 5  # of each patch, as cutting one takes longer than learning from it
_MOST_SCENES = 300  # in a round
_SEARCHED_PIXELS = 250_000  # for false alarms, per step of a round
_SIGN_SHARE = 0.5  # of the patches are cut around a real sign
_MOST_ALARMS, _FALSE_ALARM = 8, 0.3  # per scene, and their most overlap with a sign


def candidates(scout: Scout, photo: Image.Image) -> np.ndarray:
    @torch.no_grad()
    def maps(tile: Image.Image) -> np.ndarray:
        with mixed_precision():
            return scout(on_device(np.array(tile)[None]))[0].cpu().numpy()

    was_training = scout.training
    scout.eval()
    found, _ = search(photo, maps)
    scout.train(was_training)
    return found


@dataclass
class Rounds:
    scout: Scout
    scenes: list[Scene]
    drawings: np.ndarray
    params: Params
    seed: int
    steps: int
    """Of one round."""

    def draw(self, step: int) -> Drawn:
        if step % self.steps == 0:
            self._patches = self.patches(step // self.steps, with_alarms=step > 0)
        rng = stream(self.seed, "scout batches", step)
        return self._patches.batch(rng.integers(len(self._patches.images), size=self.params.batch_size), rng)

    def patches(self, number: int, with_alarms: bool) -> Patches:
        return Patches.joined(list(self._cut(number, _SEARCHED_PIXELS * self.steps * with_alarms)))

    def _cut(self, number: int, unsearched: int) -> Iterator[Patches]:
        rng, wanted = stream(self.seed, "patches", number), self.steps * self.params.batch_size / _USES
        count = min(len(self.scenes), _MOST_SCENES, int(wanted) + 1)
        scenes = [self.scenes[at % len(self.scenes)] for at in range(number * count, (number + 1) * count)]
        per_sign = wanted * _SIGN_SHARE / max(sum(len(scene.boxes) for scene in scenes), 1)
        anywhere = int(np.ceil(wanted * (1 - _SIGN_SHARE) / count))
        cutter = Cutter(Plates(self.drawings, rng), self.params.pasted)
        for scene, photo in zip(scenes, on_all_cores(Scene.photo, scenes, most=2), strict=True):
            found = candidates(self.scout, photo) if unsearched > 0 else np.empty((0, 4))
            alarms = found[overlaps(found, scene.boxes).max(axis=1, initial=0) < _FALSE_ALARM][:_MOST_ALARMS]
            unsearched -= photo.width * photo.height
            signs = scene.boxes.repeat(rng.poisson(per_sign, len(scene.boxes)), axis=0)
            yield cutter.cut(scene, photo, np.vstack([signs, alarms]), max(anywhere - len(alarms), 1), rng)
