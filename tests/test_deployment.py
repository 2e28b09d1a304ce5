"""Model files in other runtimes, against ONNX Runtime."""

import json
import os
import re
import shutil
import sys
from urllib.parse import urlsplit

import numpy as np
import onnx
import pytest
from PIL import Image

from roadsigns.core.dataset import Dataset
from roadsigns.export.params import Params
from roadsigns.export.ship import export
from roadsigns.predict.classifier import READY_MODEL
from roadsigns.predict.runtime import Model, Session
from roadsigns.predict.search import as_logs
from roadsigns.predict.sighting import READY_FINDER
from tests.conftest import ROOT, SIGNS, run, save, sign
from tests.streets import street
from tests.test_report import CHROMIUM, QUIET

pytestmark = pytest.mark.slow
MANUAL = (ROOT / "docs/deployment.md").read_text()

READING = """
import json, sys
import numpy as np
for case in json.load(open(sys.argv[1])):
    inputs = {name: np.array(x, kind).reshape(shape) for name, (kind, x, shape) in case["inputs"].items()}
"""
OPENCV = """
    import cv2
    network = cv2.dnn.readNetFromONNX(case["model"])
    for name, values in inputs.items():
        network.setInput(cv2.Mat(values, wrap_channels=False), name)
    print(json.dumps(network.forward(case["output"]).ravel().tolist()))
"""
OPENVINO = """
    import openvino
    network = openvino.Core().compile_model(case["model"], "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    print(json.dumps(network(inputs)[case["output"]].ravel().tolist()))
"""
WEB = """
import fs from "fs";
import * as ort from "onnxruntime-web";
for (const {model, inputs, output} of JSON.parse(fs.readFileSync(process.argv[2]))) {
  const session = await ort.InferenceSession.create(fs.readFileSync(model));
  const feeds = Object.entries(inputs).map(([name, parts]) => [name, new ort.Tensor(...parts)]);
  console.log(JSON.stringify([...(await session.run(Object.fromEntries(feeds)))[output].data]));
}
"""


@pytest.fixture(scope="module")
def cases(full, tmp_path_factory):
    """A file that lists models with their inputs, and the outputs that they should give."""
    folder, data, files = tmp_path_factory.mktemp("deployed"), Dataset.load(full.folder), [READY_MODEL]
    for trained in sorted(full.folder.glob("data/models/*-rgb")):
        files.append(folder / f"{trained.name}.onnx")
        files[-1].write_bytes(export(trained, trained, data, Params(accept_share=0.98)).model)
    runs = []
    for file in files:
        about, [given] = Model(file).metadata, onnx.load(file).graph.input
        values = np.stack([sign(name, size=about.input_size) for name in SIGNS])
        if about.features:
            width = given.type.tensor_type.shape.dim[1].dim_value
            values = np.random.default_rng(0).random((4, width), np.float32) / 10
        runs.append((file, {given.name: values}, "probabilities"))
    views = sign("give-way")[None]
    photo = Image.fromarray(street([("no-entry", 60, 20, 40)], (160, 96))[0])
    finding = {"logs": as_logs(photo), "views": views}
    runs += [(READY_FINDER, finding, output) for output in ("maps", "verdicts")]
    listed = [
        {
            "model": str(file),
            "inputs": {name: (str(x.dtype), x.ravel().tolist(), x.shape) for name, x in inputs.items()},
            "output": output,
        }
        for file, inputs, output in runs
    ]
    (folder / "cases.json").write_text(json.dumps(listed))
    return folder / "cases.json", [Session(file).infer(out, *given.values()) for file, given, out in runs]


def assert_agrees(printed, expected):
    for line, values in zip(printed.splitlines(), expected, strict=True):
        np.testing.assert_allclose(json.loads(line), values.ravel(), rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize(
    ("package", "code"),
    [(None, OPENCV), ("opencv-python-headless<5", OPENCV), ("openvino", OPENVINO)],
    ids=["OpenCV 5", "OpenCV 4", "OpenVINO"],
)
def test_other_runtimes_agree(cases, tmp_path, package, code):
    if package:  # without its dependencies, among which OpenVINO has its telemetry
        run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "-t", tmp_path, package)
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert_agrees(run(sys.executable, "-c", READING + code, cases[0], env=env).stdout, cases[1])
    if code == OPENCV:
        shutil.copy(READY_MODEL, tmp_path / "model.onnx")
        save(sign("give-way", 1, 90), tmp_path / "photo.jpg")
        for block in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
            if "readNetFromONNX" in block:
                assert run(sys.executable, "-c", block, cwd=tmp_path, env=env).stdout.startswith("13 ")


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("needs Node.js")
    folder = tmp_path_factory.mktemp("web")
    run(
        "npm",
        "install",
        "--no-audit",
        "--no-fund",
        "--no-update-notifier",
        "--prefix",
        folder,
        "onnxruntime-web",
    )
    return folder


def test_onnxruntime_web_agrees(cases, web):
    (web / "run.mjs").write_text(WEB)
    assert_agrees(run("node", "run.mjs", cases[0], cwd=web).stdout, cases[1])


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_manuals_page_classifies_in_a_browser(web):
    from playwright.sync_api import sync_playwright

    (web / "index.html").write_text(re.search(r"```html\n(.*?)```", MANUAL, re.DOTALL)[1])
    shutil.copy(READY_MODEL, web / "model.onnx")
    save(sign("give-way", 1, 90), web / "photo.jpg")
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        page.route("**/*", lambda route: route.fulfill(path=web / urlsplit(route.request.url).path[1:]))
        page.goto("http://127.0.0.1/index.html")
        assert page.wait_for_selector("output:not(:empty)").text_content().startswith("13 ")


def test_images_are_cast_before_anything_else(cases):
    """TensorRT allows no other operation on uint8."""
    for case in json.loads(cases[0].read_text()):
        pixels = {name for name, (kind, *_) in case["inputs"].items() if kind == "uint8"}
        readers = {node.op_type for node in onnx.load(case["model"]).graph.node if pixels & set(node.input)}
        assert readers <= {"Cast"}
