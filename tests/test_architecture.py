import ast
import json
import shutil
import sys
from pathlib import Path

import pytest

from roadsigns.core.fingerprint import WITHOUT_EFFECT, code_digests
from tests.conftest import DEFAULTS, ROOT, run

# A package may import only those on earlier lines.
LAYERS = ["core", "ingest augment features", "split render predict", "evaluate", "training export",
          "models finder report", "project standalone", "cli", "__init__ __main__"]  # fmt: skip


def test_imports_flow_one_way():
    level = {name: at for at, names in enumerate(LAYERS) for name in names.split()}
    for path in (ROOT / "roadsigns").rglob("*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts[1]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                for package, part, *_ in (f"{node.module}.{alias.name}".split(".") for alias in node.names):
                    assert package not in ("stages", "tests", "benchmarks"), path
                    assert package != "roadsigns" or part == own or level[part] < level[own], (path, part)


def test_every_param_is_documented():
    manual = (ROOT / "docs/parameters.md").read_text()
    for section, values in DEFAULTS.values.items():
        for key in values if isinstance(values, dict) else [section]:
            assert f"`{key}" in manual, (section, key)


def test_each_stage_depends_on_all_that_it_uses_and_on_nothing_else(full):
    def covered(keys, by):
        return {key for key in keys if any(f"{key}.".startswith(f"{other}.") for other in by)}

    assert len(full.reads) > 12
    for stage, used in full.reads.items():
        if stage.name in ("plan", "finder", "detect"):  # the last two have nothing to do on this data
            continue
        deps = [Path(dep.def_path) for dep in stage.deps if dep not in stage.params]
        files = [Path(file) for file in used["files"]]
        declared = deps + [Path(out.def_path) for out in stage.outs]
        assert [file for file in files if not any(map(file.is_relative_to, declared))] == [], stage
        assert [dep for dep in deps if not any(file.is_relative_to(dep) for file in files)] == [], stage

        planned = json.loads((full / deps[0]).read_text())
        own = planned
        if stage.name == "refit":  # the best model's plan is among its deps
            best = json.loads((full / "data/best/plan.json").read_text())
            del best["code"]["stages.train"]
            planned = {key: planned[key] | best[key] for key in ("params", "code")}
        in_dvc = {key for dep in stage.params for key in dep.params}
        read = set(used["params"])
        if stage.name.startswith(
            ("train", "refit")
        ):  # it checks `augment` whole, and hands on only the planned keys
            read = read - {"augment"} | covered(planned["params"], ["augment"])
            assert in_dvc <= read & set(own["params"]), stage
        else:
            assert in_dvc == set(planned["params"]), stage
        assert covered(read, planned["params"]) == read and set(planned["params"]) <= read, stage

        loaded = set(used["modules"]) - WITHOUT_EFFECT
        if not stage.name.startswith("train"):  # a model file's feature types are watched by its `train`
            loaded -= {
                name
                for name in loaded - set(planned["code"])
                if name.startswith(("roadsigns.features.", "roadsigns.core.compiled"))
            }
        assert loaded == {name for name in planned["code"] if name.startswith("roadsigns")}, stage


EDITS = [
    ("models/signnet/locator.py", "_STRETCH = 0.15", "_STRETCH = 0.2", {"signnet"}),
    ("features/gradients.py", "_OVERLAP = 1.4", "_OVERLAP = 1.5", {"kernel"}),
    ("features/edges.py", "1e-12", "1e-11", {"logreg", "mlp"}),
    ("models/cnn.py", "256", "128", {"cnn"}),
    ("augment/distortions.py", "_EXPOSURE = 0.4", "_EXPOSURE = 0.5", {"cnn", "lenet", "signnet", "finder"}),
    ("render/camera.py", "_MOST_HAZE = 0.5", "_MOST_HAZE = 0.4", {"render", "finder"}),
    ("report/page.css", "1280px", "1200px", {"report"}),
    ("ingest/layouts/voc.py", "left - 1", "left", {"ingest"}),
    ("core/progress.py", "{done:,}/{total:,}", "{done} of {total}", set()),
    ("training/loop.py", "resuming at step", "going on from step", set()),
    ("training/loop.py", "Lower the model's lr", "Try a lower lr", set()),
    ("ingest/decoding.py", "Decoding {", "Reading {", set()),
    ("core/images.py", "The one image decoder", "The image decoder", set()),
    ("predict/classifier.py", 'kind="stable"', 'kind="mergesort"', {"detect"}),
    ("../params.yaml", "orientations: 9", "orientations: 8", {"logreg", "mlp", "evaluate"}),
    (
        "../params.yaml",
        "rotation: 10",
        "rotation: 9",
        {"logreg", "mlp", "kernel", "cnn", "lenet", "evaluate"},
    ),
]
EDITING = """
import json, sys
from pathlib import Path
from roadsigns.core.params import ParamsFile
from roadsigns.project.plan import make_plan

before = make_plan(ParamsFile())
for name, old, new in json.loads(sys.argv[1]):
    path = Path("roadsigns", name)
    text = path.read_text()
    assert old in text, name
    path.write_text(text.replace(old, new))
    print(json.dumps([path.stem for path, entry in make_plan(ParamsFile()).items() if entry != before[path]]))
    path.write_text(text)
"""


@pytest.mark.slow
def test_an_edit_reaches_only_the_stages_that_run_it(tmp_path):
    for name in ("roadsigns", "stages"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "params.yaml", tmp_path)
    done = run(sys.executable, "-c", EDITING, json.dumps([edit[:3] for edit in EDITS]), cwd=tmp_path)
    assert [set(json.loads(line)) for line in done.stdout.splitlines()] == [edit[3] for edit in EDITS]


def test_a_users_own_track_function_counts_as_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    digests = []
    for rate in (0.1, 0.9):
        Path("mine.py").write_text(f"from helper import track\nrate = track(1, {rate})")
        digests.append(code_digests(["mine"]))
    assert digests[0] != digests[1]
