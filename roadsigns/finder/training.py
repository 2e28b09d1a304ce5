"""From scenes to a finder's model file: first the scout, and then the judge of what it finds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from roadsigns.augment.distortions import uniform
from roadsigns.core.device import DEVICE, on_device
from roadsigns.core.model_file import Metadata
from roadsigns.core.planes import as_planes
from roadsigns.core.progress import track
from roadsigns.core.sampling import Sampler, spread, stream
from roadsigns.core.scenes import Scene
from roadsigns.core.threads import on_all_cores
from roadsigns.finder.cases import Cases
from roadsigns.finder.judge import Judge
from roadsigns.finder.params import Params
from roadsigns.finder.patches import Cutter, Patches, flagged_boxes
from roadsigns.finder.rounds import Rounds, candidates
from roadsigns.finder.scout import Scout, loss_per_sign
from roadsigns.predict.close_look import VIEW_SIZE
from roadsigns.predict.search import as_logs
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.loop import Drawn, Task, fit
from roadsigns.training.onnx_file import as_onnx
from roadsigns.training.optimizer import Optimizer, normalised_weights
from roadsigns.training.schedule import Schedule

_ROUND = 400  # steps
_CHECKED_SCENES = 20
_EXPOSURE, _COLOR_CAST = 0.9, 0.12  # in log scale
_JUDGE_STEPS, _JUDGE_BATCH = 2, 4  # as multiples of the scout's
_PATCHES_PER_SHEET = 11
_SHARES = {"real": (0.45, 0.2), "patches": (0.12, 0.23)}  # of the judge's batches: false alarms, and signs
_RANK_POWER = 0.6  # the scout's surest false alarms are shown most often


class _Finder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scout, self.judge = Scout(), Judge()

    def forward(self, logs: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        return self.scout.on_logs(logs), self.judge(views)


def train_finder(
    training: list[Scene],
    validation: list[Scene],
    drawings: np.ndarray,
    params: Params,
    seed: int,
    checkpoints: Checkpoints | None = None,
) -> bytes:
    finder = _Finder()
    finder.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    steps = params.steps_for(sum(len(scene.boxes) for scene in training))
    shuffled = [training[at] for at in stream(seed, "scenes").permutation(len(training))]
    rounds = Rounds(
        finder.scout, shuffled, drawings, params, seed, -(-steps // max(round(steps / _ROUND), 1))
    )
    checked = [validation[at] for at in spread(np.arange(len(validation)), _CHECKED_SCENES)]
    trainer = _Trainer(rounds, checked, steps, checkpoints)
    trainer.fit_scout(finder.scout)
    trainer.fit_judge(finder.judge)
    return _as_file(finder, params.threshold)


def _as_file(finder: _Finder, threshold: float) -> bytes:
    views = np.zeros((2, VIEW_SIZE, VIEW_SIZE, 3), np.uint8)
    examples = [torch.tensor(as_logs(Image.fromarray(views[0]))), torch.from_numpy(views)]
    free_axes = {
        "logs": {0: "batch", 2: "height", 3: "values"},
        "views": {0: "count"},
        "maps": {0: "batch", 2: "down", 3: "across"},
        "verdicts": {0: "count"},
    }
    return as_onnx(
        finder,
        examples,
        free_axes,
        Metadata("finder", ["sign"], [0], 0, 0, "rgb", threshold=threshold),
    )


@dataclass(frozen=True)
class _Trainer:
    rounds: Rounds
    validation: list[Scene]
    steps: int
    checkpoints: Checkpoints | None

    def fit_scout(self, scout: Scout) -> None:
        def loss(images: Tensor, boxes: Tensor) -> Tensor:
            planes = as_planes(images)
            if scout.training:
                exposure, cast = uniform(len(images), 1, 1, 1), uniform(len(images), 3, 1, 1)
                planes = planes.mul_((_EXPOSURE * exposure + _COLOR_CAST * cast).exp()).clamp_(max=255)
            return loss_per_sign(scout.on_patches(planes), boxes)

        rng = np.random.default_rng(0)
        patches = Patches.joined(
            [Cutter().cut(one, one.photo(), one.boxes[:4], 2, rng) for one in self.validation]
        )
        self._fit(
            "scout", scout, self.rounds.draw, loss, patches.batch(np.arange(len(patches.images)), rng), 1
        )

    def fit_judge(self, judge: Judge) -> None:
        rounds = self.rounds
        real = list(self._real_cases(rounds.scenes[: self.steps]))
        pasted = list(self._patch_cases())
        cases = Cases.joined(real + pasted)
        sampler = Sampler(np.concatenate([_weights(real, "real"), _weights(pasted, "patches")]))

        def draw(step: int) -> Drawn:
            return cases.arrays(
                sampler.draw(_JUDGE_BATCH * rounds.params.batch_size, stream(rounds.seed, "cases", step))
            )

        checked = Cases.joined(list(self._real_cases(self.validation)))
        self._fit(
            "judge", judge, draw, judge.loss, checked.arrays(np.arange(len(checked.views))), _JUDGE_STEPS
        )

    def _real_cases(self, scenes: list[Scene]) -> Iterator[Cases]:
        photos = track(on_all_cores(Scene.photo, scenes, most=2), "Searching photos", len(scenes))
        for scene, photo in zip(scenes, photos, strict=True):
            yield Cases.of(photo, flagged_boxes(scene), candidates(self.rounds.scout, photo))

    def _patch_cases(self) -> Iterator[Cases]:
        """For the pasted signs; and for all else that looks pasted or photographed anew, which is no sign."""
        for number in range(-(-self.steps // (4 * self.rounds.steps))):
            patches = self.rounds.patches(self.steps + number, with_alarms=False)
            for start in range(0, len(patches.images), _PATCHES_PER_SHEET):
                sheet, known = patches.sheet(
                    np.arange(len(patches.images))[start : start + _PATCHES_PER_SHEET]
                )
                yield Cases.of(sheet, known, candidates(self.rounds.scout, sheet))

    def _fit(
        self,
        name: str,
        network: nn.Module,
        draw: Callable[[int], Drawn],
        loss: Callable[..., Tensor],
        checked: Drawn,
        length: int,
    ) -> None:
        @torch.no_grad()
        def check(network: nn.Module) -> dict[str, float]:
            network.eval()
            return {"val_loss": loss(*map(on_device, checked)).item()}

        rounds = self.rounds
        task = Task(f"finder's {name}", draw, loss, check, rounds.seed, replayable=True)
        optimizer = Optimizer(network, rounds.params.lr, normalised_weights(network), beta2=0.99)
        # A checkpoint is taken at a check, so a resumed run starts a round with the same weights.
        fit(network, task, optimizer, Schedule(length * self.steps, rounds.steps), self.checkpoints)


def _weights(several: list[Cases], origin: str) -> np.ndarray:
    is_sign = np.concatenate([some.is_sign for some in several])
    ranks = np.concatenate([np.cumsum(~some.is_sign) for some in several])
    weights = np.where(is_sign, 1, ranks.clip(1) ** -_RANK_POWER)
    totals = np.bincount(is_sign, weights, 2).clip(1)
    return weights * (_SHARES[origin] / totals)[is_sign * 1]
