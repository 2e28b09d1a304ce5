"""Our own network, built for the most accuracy per second of training on a CPU."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from roadsigns.core.device import DEVICE, mixed_precision, on_device
from roadsigns.core.sampling import stream
from roadsigns.models.signnet.batches import TrainingBatches, reading_loss
from roadsigns.models.signnet.locator import Locator
from roadsigns.models.signnet.network import Body, Reader, ensemble, input_size
from roadsigns.models.signnet.params import Params, Profile
from roadsigns.models.signnet.pretrained import load_pretrained
from roadsigns.training.job import Job, Trained
from roadsigns.training.loop import Drawn, History, Task, fit
from roadsigns.training.network import Network
from roadsigns.training.optimizer import USUAL_MUON, Muon, Optimizer, normalised_weights
from roadsigns.training.schedule import REFIT_RATE, Schedule

_FEWEST_CHECKS, _MOST_STEPS_BETWEEN_CHECKS = 4, 500


def train(job: Job, params: Params) -> list[Trained]:
    profile = params.settings(job.data)
    batches = TrainingBatches(job, profile.batch_size, profile.size)
    locator, members = _untrained(job, profile)
    if not job.state:
        _fit_locator(job, locator, batches, profile)
    histories = []
    for number, member in enumerate(members):
        name = job.name if profile.members == 1 else f"{job.name} member {number + 1}"
        member_job = replace(job, name=name, seed=job.seed * profile.members + number)
        histories.append(_fit_reader(member_job, member, batches, profile))
    trained = job.result(ensemble(members, profile.looks), input_size(profile.size), histories[0])
    return [replace(trained, state=nn.ModuleList(members).state_dict())]


def _untrained(job: Job, profile: Profile) -> tuple[Locator, list[Network]]:
    """The members share one locator."""
    torch.manual_seed(job.seed)
    locator = Locator(job.color, input_size(profile.size))
    members = []
    for _ in range(profile.members):
        body = Body(locator, [reader := Reader(job.color, profile.width, profile.size, profile.light)])
        if profile.pretrained:
            load_pretrained(body, job.color, only_front=profile.light)
        members.append(Network(body, nn.Linear(reader.embedding, len(job.data.classes))))
    together = nn.ModuleList(members)
    if job.state:
        together.load_state_dict(job.state)
    together.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return locator, members


def _fit_locator(job: Job, locator: Locator, batches: TrainingBatches, profile: Profile) -> None:
    def loss(rows: Tensor) -> Tensor:
        return locator.loss(*batches.signs_and_scenery(rows))

    @torch.no_grad()
    def check(_: nn.Module) -> dict[str, float]:
        """On scenes that it has not seen. It never stops the training."""
        locator.eval()
        return {"val_loss": loss(*map(on_device, draw(profile.locator_steps))).item()}

    draw = _by_step(batches.draw_for_locator, job.seed, "locator batches")
    task = Task(f"{job.name} locator", draw, loss, check, job.seed, replayable=True)
    _fit(locator, task, _optimizer(locator, profile.locator_lr), profile.locator_steps, job)


def _fit_reader(job: Job, member: Network, batches: TrainingBatches, profile: Profile) -> History:
    body: Any = member.body
    reader = nn.Sequential(body.readers[0], member.head)

    def loss(labels: Tensor, rivals: Tensor, *drawn: Tensor) -> Tensor:
        with mixed_precision(False):
            framed = batches.framed(*drawn)
        return reading_loss(reader(framed), labels, rivals, profile.label_smoothing)

    draw = _by_step(batches.draw_for_reader, job.seed, "signnet refit" if job.state else "signnet batches")
    task = replace(job.task(draw, loss, input_size(profile.size)), replayable=True)
    optimizer = _optimizer(reader, profile.lr * (REFIT_RATE if job.state else 1), profile.muon)
    return _fit(member, task, optimizer, profile.steps, job)


def _by_step(draw: Callable[[np.random.Generator], Drawn], seed: int, purpose: str) -> Callable[[int], Drawn]:
    return lambda step: draw(stream(seed, purpose, step))


def _optimizer(trained: nn.Module, lr: float, muon: Muon = USUAL_MUON) -> Optimizer:
    return Optimizer(trained, lr, normalised_weights(trained), beta2=0.99, muon=muon)


def _fit(checked: nn.Module, task: Task, optimizer: Optimizer, steps: int, job: Job) -> History:
    schedule = Schedule(steps, min(max(steps // _FEWEST_CHECKS, 1), _MOST_STEPS_BETWEEN_CHECKS))
    return fit(checked, task, optimizer, schedule.for_refit() if job.state else schedule, job.checkpoints)
