"""Peers on our split and cores: Ultralytics' classifier, and timm's pretrained ResNet-18.

python -m benchmarks.peers SCRATCH_OF_BENCHMARKS_TRAINING

Each peer tries its settings for half a unit, and then trains for 10 units with the one that is best
on validation data. Neither flips images. Trials, loading and scoring do not count as their time.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from roadsigns.augment import distortions
from roadsigns.augment.affine import draw_transforms
from roadsigns.core.dataset import Dataset
from roadsigns.core.device import mixed_precision
from roadsigns.core.planes import as_planes, warp
from roadsigns.core.store import read_csv, write_csv

TRIAL_UNITS, UNITS, CHECKS = 0.5, 10, 10
Classify = Callable[[np.ndarray], torch.Tensor]
Report = Callable[[float, Classify], None]


def resnet(data: Dataset, folder: Path, budget: float, report: Report, size: int, lr: float) -> None:
    """With our own speed-ups and geometric augmentation: bfloat16, channels-last, whole-batch warps."""
    import timm

    torch.manual_seed(0)
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=len(data.classes))
    model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), lr, fused=True)

    def logits(images: np.ndarray, change: float = 0) -> torch.Tensor:
        transforms = draw_transforms(
            len(images), np.random.default_rng(), *change * np.array([12, 0.12, 0.06, 0.05])
        )
        planes = warp(as_planes(torch.from_numpy(images)), torch.from_numpy(transforms), size)
        planes = (planes * (0.4 * change * distortions.uniform(len(images), 1, 1, 1)).exp() - 115) / 58
        with mixed_precision():
            return model.train(bool(change))(planes.contiguous(memory_format=torch.channels_last)).float()

    rng, spent = np.random.default_rng(0), 0.0
    checks = CHECKS if budget > 100 else 1
    for check in range(1, checks + 1):
        while spent < budget * check / checks:
            start, rows = time.perf_counter(), rng.choice(data.train, 96)
            optimizer.param_groups[0]["lr"] = lr * min(20 * spent / budget + 0.01, 1 - spent / budget)
            optimizer.zero_grad()
            targets = torch.from_numpy(data.labels[rows])
            functional.cross_entropy(logits(data.images[rows], 1), targets, label_smoothing=0.1).backward()
            optimizer.step()
            spent += time.perf_counter() - start
        if check in (2, 5, checks):
            report(spent, logits)


def yolo(data: Dataset, folder: Path, budget: float, report: Report, size: int, lr: float) -> None:
    """YOLO11n-cls from scratch. Its crops and erasing, made for ImageNet, are toned down."""
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(folder), "YOLO_VERBOSE": "false"}
    import ultralytics

    ultralytics.settings.update(sync=False)
    if not (folder / "folders").exists():
        # It validates after each epoch on its own clock, so it gets only a token validation folder.
        for part, rows in {"train": data.train, "val": data.val[::20]}.items():
            for row in rows:
                path = folder / f"folders/{part}/{data.labels[row]:03}/{row}.bmp"
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(data.images[row]).save(path)
    model, clock = ultralytics.YOLO("yolo11n-cls.yaml"), []
    model.add_callback(
        "on_train_start", lambda _: (torch.set_num_threads(os.cpu_count()), clock.append(time.perf_counter()))
    )
    model.add_callback("on_fit_epoch_end", lambda _: clock.append(time.perf_counter()))
    model.train(
        data=str(folder / "folders"), time=budget / 3600, epochs=999, imgsz=size, batch=64, device="cpu",
        optimizer="AdamW", lr0=lr, warmup_epochs=0, fliplr=0, scale=0.2, erasing=0.1, auto_augment=None,
        val=False, plots=False, amp=False, pretrained=False, project=str(folder / "runs"), exist_ok=True,
    )  # fmt: skip
    network = model.model.float().eval()

    def logits(images: np.ndarray) -> torch.Tensor:
        return network(
            functional.interpolate(
                as_planes(torch.from_numpy(images)) / 255, size, mode="bilinear", antialias=True
            )
        )[0]

    report(min(clock[-1] - clock[0], budget), logits)


PEERS = {
    "ResNet-18": (resnet, [(48, 2e-3), (64, 2e-3), (96, 2e-3)]),
    "Ultralytics": (yolo, [(32, 2e-3), (64, 2e-3)]),
}


def main(scratch: str, *names: str) -> None:
    root = Path(scratch).resolve()
    data, ours = Dataset.of_photos(root / "photos"), next(read_csv(root / "training.csv"))
    unit = float(ours["seconds"]) / float(ours["units"])
    (root / "peers").mkdir(exist_ok=True)

    @torch.no_grad()
    def accuracy(classify: Classify, rows: np.ndarray) -> float:
        said = torch.cat([classify(data.images[part]) for part in np.array_split(rows, len(rows) // 100)])
        return round(float(np.mean(said.argmax(1).numpy() == data.labels[rows])), 6)

    def run(train: Callable[..., None], units: float, setting: tuple, rows: np.ndarray) -> list[dict]:
        points = []

        def report(spent: float, model: Classify) -> None:
            time_taken = {"seconds": round(spent, 1), "units": round(spent / unit, 2)}
            points.append(time_taken | {"accuracy": accuracy(model, rows)})

        train(data, root / "peers", units * unit, report, *setting)
        return points

    for name in names or PEERS:
        train, settings = PEERS[name]
        trials = {s: run(train, TRIAL_UNITS, s, data.val)[-1]["accuracy"] for s in settings}
        print(name, "on validation:", trials, flush=True)
        points = run(train, UNITS, max(trials, key=trials.get), data.test)
        print(points, flush=True)
        write_csv(root / f"peer-{name}.csv", [{"name": name} | point for point in points])


if __name__ == "__main__":
    main(*sys.argv[1:])
