"""Containers, shared cores and other processors."""

import math
import os
import sys

import pytest
import torch

from roadsigns.core import device, threads
from tests.conftest import ROOT, run


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 1.5),
        ({"cpu.max": "max 100000\n"}, math.inf),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, math.inf),
        ({}, math.inf),
    ],
)
def test_thread_counts_follow_a_containers_quota(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "_CGROUP", tmp_path)
    monkeypatch.setattr(threads, "_allowed_cores", lambda: 64)
    monkeypatch.setattr(os, "environ", {"GOMP_SPINCOUNT": "the user's"})
    threads.share_cores()
    assert threads.usable_cores() == (64 if cores == math.inf else 2)
    assert os.environ.get("OMP_NUM_THREADS") == (None if cores == math.inf else "2")
    assert os.environ["GOMP_SPINCOUNT"] == "the user's"


def test_a_feature_model_predicts_where_no_folder_can_be_written():
    # Permissions do not stop root, so Numba's own test of a folder is made to fail.
    code = (
        "import tempfile, roadsigns\n"
        "def refuse(*args, **options): raise OSError(30, 'Read-only file system')\n"
        "tempfile.TemporaryFile = refuse\n"
        "print(roadsigns.Classifier('format-1-kernel.onnx').predict('keep-left.png').label)"
    )
    assert run(sys.executable, "-c", code, cwd=ROOT / "tests/fixtures").stdout == "keep-left\n"


def test_a_gpu_that_torch_cannot_use_is_named_and_passed_over(monkeypatch, capsys):
    def without_kernels(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", without_kernels)
    assert device._choose_device().type == "cpu"
    assert "no kernel image is available). Training on the CPU" in capsys.readouterr().err
