"""The one neural training loop."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.core.device import DEVICE, mixed_precision
from roadsigns.core.errors import UserError
from roadsigns.core.progress import say, track
from roadsigns.core.sampling import stream
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.network import infer
from roadsigns.training.optimizer import Optimizer
from roadsigns.training.replay import Replayed
from roadsigns.training.schedule import Schedule

History = list[dict[str, float]]
Drawn = Sequence[np.ndarray]
Check = Callable[[nn.Module], dict[str, float]]


@dataclass(frozen=True)
class Task:
    """So that a resumed run repeats, a step depends only on its number and the weights at the last check."""

    name: str
    draw: Callable[[int], Drawn]
    """A step's random choices, or its whole batch."""
    loss: Callable[..., Tensor]
    """From those, as tensors on the device."""
    check: Check
    """The network's `val_loss`, and other scores on validation data."""
    seed: int
    mixed_precision: bool = True
    replayable: bool = False
    """Whether `loss` is as `Replayed` needs it."""


def classification_check(batches: Sequence[Tensor], labels: Tensor) -> Check:
    def check(network: nn.Module) -> dict[str, float]:
        logits = infer(network, batches)
        accuracy = (logits.argmax(1) == labels).float().mean().item()
        return {"val_loss": functional.cross_entropy(logits, labels).item(), "val_accuracy": accuracy}

    return check


@dataclass
class _Progress:
    step: int = 0
    history: History = field(default_factory=list)
    best_loss: float = math.inf
    checks_since_best: int = 0
    drops: int = 0

    def note(self) -> str:
        accuracy = self.history[-1].get("val_accuracy") if self.history else None
        return "steps" if accuracy is None else f"steps, val accuracy {accuracy:.2%}"


def fit(
    network: nn.Module,
    task: Task,
    optimizer: Optimizer,
    schedule: Schedule,
    checkpoints: Checkpoints | None = None,
) -> History:
    """Train `network` in place, and return one record per validation check."""
    weights = list(network.state_dict().values())
    best = [tensor.clone() for tensor in weights] if schedule.patience else []
    state = [*weights, *best, *optimizer.state()]
    progress = _Progress()
    if checkpoints and (saved := checkpoints.load(task.name, state)):
        progress = _Progress(**saved)
        say(f"{task.name}: resuming at step {progress.step:,}")
    saved_at = time.monotonic()
    learn, losses = _learning_step(task, optimizer), list[Tensor]()
    steps = range(progress.step, schedule.steps)
    for step in track(steps, task.name, len(steps), progress.note):
        if not losses:  # dropout and distortions repeat from any check on
            _seed_torch(task.seed, step)
            network.train()
        factor = np.array(schedule.factor(step, progress.drops), np.float32)
        losses.append(learn(*map(torch.from_numpy, (factor, *task.draw(step)))))
        progress.step = step + 1
        if progress.step % schedule.check_every and progress.step < schedule.steps:
            continue
        _check(network, task, torch.stack(losses).mean().item(), schedule, progress)
        losses.clear()
        if best and progress.checks_since_best == 0:
            _copy(weights, best)
        if progress.checks_since_best == schedule.patience:
            break
        if checkpoints and time.monotonic() - saved_at > checkpoints.seconds:
            checkpoints.save(task.name, state, asdict(progress))
            saved_at = time.monotonic()
    if best:
        _copy(best, weights)
    network.eval()
    return progress.history


def _learning_step(task: Task, optimizer: Optimizer) -> Callable[..., Tensor]:
    def learn(factor: Tensor, *drawn: Tensor) -> Tensor:
        with mixed_precision(task.mixed_precision):
            loss = task.loss(*(tensor.to(DEVICE) for tensor in drawn))
        loss.backward()
        optimizer.step(factor.to(DEVICE))
        return loss.detach()

    return Replayed(learn) if task.replayable and DEVICE.type == "cuda" else learn


def _check(
    network: nn.Module, task: Task, train_loss: float, schedule: Schedule, progress: _Progress
) -> None:
    with mixed_precision(task.mixed_precision):
        record = {"train_loss": train_loss} | task.check(network)
    val_loss = record["val_loss"]
    if not math.isfinite(train_loss + val_loss):
        raise UserError(
            f"{task.name}: the loss is NaN or infinite at step {progress.step}. Lower the model's lr."
        )
    progress.history.append({"step": progress.step} | {k: round(v, 5) for k, v in record.items()})
    if val_loss < progress.best_loss:
        progress.best_loss, progress.checks_since_best = val_loss, 0
        return
    progress.checks_since_best += 1
    if schedule.drop_after and progress.checks_since_best % schedule.drop_after == 0:
        progress.drops += 1


def _seed_torch(seed: int, step: int) -> None:
    # `torch.manual_seed` also visits every absent accelerator, which costs more than a small step.
    for generator in (torch.default_generator, *torch.cuda.default_generators):
        generator.manual_seed(int(stream(seed, "torch", step).integers(2**63)))


def _copy(sources: list[Tensor], targets: list[Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)
