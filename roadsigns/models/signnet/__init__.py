"""Our own network, built for the most accuracy per second of training on a CPU."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from roadsigns.core.device import DEVICE, mixed_precision
from roadsigns.core.sampling import stream
from roadsigns.models.signnet.batches import TrainingBatches
from roadsigns.models.signnet.locator import Locator
from roadsigns.models.signnet.network import Body, Reader, ensemble, input_size
from roadsigns.models.signnet.params import Params, Profile
from roadsigns.models.signnet.pretrained import load_pretrained
from roadsigns.training.job import Job, Trained
from roadsigns.training.loop import History, fit
from roadsigns.training.network import Network
from roadsigns.training.optimizer import Optimizer, normalised_weights
from roadsigns.training.schedule import Schedule

_FEWEST_CHECKS, _MOST_STEPS_BETWEEN_CHECKS = 4, 500


def train(job: Job, params: Params) -> list[Trained]:
    profile = params.settings(job.data).for_refit() if job.state else params.settings(job.data)
    batches = TrainingBatches(job, profile.batch_size, profile.size)
    members = _members(job, profile)
    histories = []
    for number, member in enumerate(members):
        name = job.name if profile.members == 1 else f"{job.name} member {number + 1}"
        member_job = replace(job, name=name, seed=job.seed * profile.members + number)
        histories.append(_fit_member(member_job, member, batches, profile, with_locator=number == 0))
    trained = job.result(ensemble(members, profile.looks), input_size(profile.size), histories[0])
    return [replace(trained, state=nn.ModuleList(members).state_dict())]


def _members(job: Job, profile: Profile) -> list[Network]:
    """They share one locator."""
    torch.manual_seed(job.seed)
    locator = Locator(job.color, input_size(profile.size))
    members = []
    for _ in range(profile.members):
        body = Body(locator, [Reader(job.color, profile.width, profile.size)])
        if profile.pretrained:
            load_pretrained(body, job.color)
        members.append(Network(body, nn.Linear(4 * profile.width, len(job.data.classes))))
    together = nn.ModuleList(members)
    if job.state:
        together.load_state_dict(job.state)
    together.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return members


def _fit_member(
    job: Job, member: Network, batches: TrainingBatches, profile: Profile, with_locator: bool
) -> History:
    assert isinstance(member.body, Body)
    locator, reader = member.body.locator, nn.Sequential(member.body.readers[0], member.head)

    def loss(step: Tensor) -> Tensor:
        rng = stream(job.seed, "signnet refit" if job.state else "signnet batches", int(step))
        with mixed_precision(False):
            batch = batches.for_reader(rng)
        reading = batch.loss(reader(batch.framed))
        return reading + locator.loss(*batches.for_locator(rng)) if with_locator else reading

    trained = member if with_locator else reader
    optimizer = Optimizer(trained, profile.lr, normalised_weights(trained), beta2=0.99)
    check_every = min(max(profile.steps // _FEWEST_CHECKS, 1), _MOST_STEPS_BETWEEN_CHECKS)
    task = job.task(lambda step: [np.array(step)], loss, input_size(profile.size))
    return fit(member, task, optimizer, Schedule(profile.steps, check_every), job.checkpoints)
