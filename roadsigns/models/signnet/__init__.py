"""Our own network, built for the most accuracy per second of training on a CPU."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.core.device import DEVICE, mixed_precision
from roadsigns.core.sampling import stream
from roadsigns.models.signnet.batches import TrainingBatches
from roadsigns.models.signnet.layers import normalised_weights
from roadsigns.models.signnet.locator import Locator
from roadsigns.models.signnet.network import INPUT_SIZE, Body, Reader, ensemble
from roadsigns.models.signnet.params import Params, Profile
from roadsigns.training.job import Job, Trained
from roadsigns.training.loop import History, fit
from roadsigns.training.network import Network
from roadsigns.training.optimizer import Optimizer
from roadsigns.training.schedule import Schedule

LABEL_SMOOTHING = 0.3
_FEWEST_CHECKS, _MOST_STEPS_BETWEEN_CHECKS = 4, 500


def train(job: Job, params: Params) -> list[Trained]:
    profile = params.settings(len(job.data.train))
    batches = TrainingBatches(job, profile.batch_size)
    locator = Locator(job.color)
    members, histories = [], []
    for number in range(profile.members):
        seed = job.seed * profile.members + number
        torch.manual_seed(seed)
        head = nn.Linear(4 * profile.width, batches.classes)
        member = Network(Body(locator, [Reader(job.color, profile.width)]), head)
        member.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        name = job.name if profile.members == 1 else f"{job.name} member {number + 1}"
        member_job = replace(job, name=name, seed=seed)
        histories.append(_fit_member(member_job, member, batches, profile, with_locator=number == 0))
        members.append(member)
    return [job.result(ensemble(locator, members, profile.looks), INPUT_SIZE, histories[0])]


def _fit_member(
    job: Job, member: Network, batches: TrainingBatches, profile: Profile, with_locator: bool
) -> History:
    assert isinstance(member.body, Body)
    locator, reader = member.body.locator, nn.Sequential(member.body.readers[0], member.head)

    def loss(step: int) -> Tensor:
        rng = stream(job.seed, "signnet batches", step)
        with mixed_precision(False):
            framed, targets = batches.for_reader(rng)
        reading = functional.cross_entropy(reader(framed), targets, label_smoothing=LABEL_SMOOTHING)
        return reading + locator.loss(*batches.for_locator(rng)) if with_locator else reading

    trained = member if with_locator else reader
    optimizer = Optimizer(trained, profile.lr, normalised_weights(trained), beta2=0.99)
    check_every = min(max(profile.steps // _FEWEST_CHECKS, 1), _MOST_STEPS_BETWEEN_CHECKS)
    return fit(
        member, job.task(loss, INPUT_SIZE), optimizer, Schedule(profile.steps, check_every), job.checkpoints
    )
