"""Recipe A's small CNN, at the data's own image size."""

from dataclasses import replace

from pydantic import PositiveFloat, PositiveInt
from torch import nn

from roadsigns.augment.copies import JITTER_KEYS, jitter
from roadsigns.core.params import Fraction, Needs, Probability
from roadsigns.core.sampling import stream
from roadsigns.training.image_training import Batches, ImageParams, distorted_batches, fit_images
from roadsigns.training.job import Job, Trained
from roadsigns.training.loop import Drawn
from roadsigns.training.network import Contrast, Flatten, Network, Pixels
from roadsigns.training.pooled import Pooled
from roadsigns.training.schedule import Schedule, shuffled_batch


class Params(ImageParams):
    dropout: Probability
    lr_patience: PositiveInt
    lr_drop: Fraction
    min_lr: PositiveFloat

    def needs(self) -> Needs:
        return super().needs() if self.is_tuned else Needs(augment=JITTER_KEYS)

    def schedule(self, rows: int) -> Schedule:
        if self.is_tuned:
            return super().schedule(rows)
        lowest = min(self.min_lr / self.lr, 1)
        return replace(
            super().schedule(rows), drop_after=self.lr_patience, drop=self.lr_drop, lowest_factor=lowest
        )


def build(
    pixels: Pixels | Contrast, size: int, classes: int, dropout: float, pools_first: bool = False
) -> Network:
    """`pools_first` leaves batch norm a quarter of the values. The recipe does not."""

    def block(inputs: int, outputs: int, filter_size: int) -> list[nn.Module]:
        # Batch norm cancels a bias. ReLU after pooling gives the same values for a quarter of the work.
        convolution = nn.Conv2d(inputs, outputs, filter_size, padding=filter_size // 2, bias=False)
        norm, relu = nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
        return (
            [Pooled(convolution), norm, relu] if pools_first else [convolution, norm, nn.MaxPool2d(2), relu]
        )

    body = nn.Sequential(
        pixels,
        *block(pixels.channels, 16, 5),
        *block(16, 32, 3),
        *block(32, 64, 3),
        Flatten(),
        nn.Linear(64 * (size // 8) ** 2, 256),
        nn.ReLU(),
        nn.Dropout(dropout),
    )
    return Network(body, nn.Linear(256, classes))


def train(job: Job, params: Params) -> list[Trained]:
    data = job.data
    images = job.images(data.train, data.size)
    pixels = Contrast(job.color) if params.is_tuned else Pixels(job.color, images)
    network = build(pixels, data.size, len(data.classes), params.dropout, pools_first=params.is_tuned)
    if params.is_tuned:
        batches = distorted_batches(job, images, params.batch_size)
    else:
        batches = _jittered_batches(job, params.batch_size)
    return [
        fit_images(
            job, network, data.size, batches, params, muon=params.is_tuned, short_refit=params.is_tuned
        )
    ]


def _jittered_batches(job: Job, batch_size: int) -> Batches:
    """The recipe's augmentation, on the fly."""
    data = job.data

    def draw(step: int) -> Drawn:
        rows = data.train[shuffled_batch(step, len(data.train), batch_size, job.seed)]
        copies = jitter(data, rows, job.augment, stream(job.seed, "jitter", step))
        return copies.labels, copies.images(data.size)

    return Batches(draw, lambda images: images, len(data.train))
