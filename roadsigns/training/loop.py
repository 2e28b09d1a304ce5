"""The one neural training loop."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadsigns.core.device import mixed_precision
from roadsigns.core.errors import UserError
from roadsigns.core.progress import say, track
from roadsigns.core.sampling import stream
from roadsigns.training.checkpoints import Checkpoints
from roadsigns.training.network import infer
from roadsigns.training.optimizer import Optimizer
from roadsigns.training.schedule import Schedule

History = list[dict[str, float]]


@dataclass(frozen=True)
class Task:
    """`loss(step)` must depend only on the step and the weights, so that a resumed run repeats."""

    name: str
    loss: Callable[[int], Tensor]
    val_batches: Sequence[Tensor]
    val_labels: Tensor
    seed: int
    mixed_precision: bool = True


@dataclass
class _Progress:
    step: int = 0
    history: History = field(default_factory=list)
    best_loss: float = math.inf
    checks_since_best: int = 0
    drops: int = 0

    def note(self) -> str:
        return f"steps, val accuracy {self.history[-1]['val_accuracy']:.2%}" if self.history else "steps"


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
    losses: list[Tensor] = []
    steps = range(progress.step, schedule.steps)
    for step in track(steps, task.name, len(steps), progress.note):
        if not losses:  # dropout and distortions repeat from any check on
            _seed_torch(task.seed, step)
            network.train()
        with mixed_precision(task.mixed_precision):
            loss = task.loss(step)
        loss.backward()
        optimizer.step(schedule.factor(step, progress.drops))
        losses.append(loss.detach())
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


def _check(
    network: nn.Module, task: Task, train_loss: float, schedule: Schedule, progress: _Progress
) -> None:
    with mixed_precision(task.mixed_precision):
        logits = infer(network, task.val_batches)
    val_loss = functional.cross_entropy(logits, task.val_labels).item()
    if not math.isfinite(train_loss + val_loss):
        raise UserError(
            f"{task.name}: the loss is NaN or infinite at step {progress.step}. Lower the model's lr."
        )
    accuracy = (logits.argmax(1) == task.val_labels).float().mean().item()
    record = {"train_loss": train_loss, "val_loss": val_loss, "val_accuracy": accuracy}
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
