"""Where the stages keep their outputs in a project, and where the library keeps its own files."""

from importlib.util import find_spec
from pathlib import Path

PLAN = Path("data/plan")
INGEST = Path("data/ingest")
SCENES = Path("data/scenes")
SPLIT = Path("data/split")
RENDER = Path("data/render")
MODELS = Path("data/models")
BEST = Path("data/best")
REFIT = Path("data/refit")
EXPORT = Path("data/export")
FINDER = Path("data/finder")
DETECT = Path("data/detect")
METRICS = Path("metrics")
PLOTS = Path("plots")
CHECKPOINTS = Path(".checkpoints")

SPLIT_RECORD = METRICS / "split.csv"
LEADERBOARD = METRICS / "leaderboard.csv"
PREDICTIONS = METRICS / "predictions.csv"
DETECTIONS = METRICS / "detections.csv"
FINDER_METRICS = METRICS / "finder.json"
FINDER_MODEL = FINDER / "finder.onnx"
EXPORTED_MODEL = EXPORT / "model.onnx"
VALIDATED_MODEL = EXPORT / "validated.onnx"
MEMOS = Path(".dvc/tmp/roadsigns")
UNACCEPTED_FOLDER = "_not accepted"

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the pipeline's files inside the package; in a checkout they lie beside it.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent


def is_litter(name: str) -> bool:
    """What operating systems and Python leave in folders."""
    return name.lower() in ("__macosx", "__pycache__", ".ds_store", "thumbs.db", "desktop.ini")


def is_hidden(name: str) -> bool:
    return name.startswith(".") or is_litter(name)


def sans_font() -> Path:
    """DejaVu Sans, which Matplotlib brings to every machine. Importing that would take half a second."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
