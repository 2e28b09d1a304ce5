"""A network that finds signs in whole photos, where the data has boxes."""

from roadsigns.core.dataset import TRAIN, VAL
from roadsigns.core.params import ParamsFile, Precision, Seed
from roadsigns.core.paths import CHECKPOINTS, FINDER, FINDER_MODEL, INGEST, SCENES, SPLIT
from roadsigns.core.progress import say
from roadsigns.core.scenes import Scene, read_scenes, scenes_by_part
from roadsigns.core.stage import plan_file, run_stage
from roadsigns.core.store import read_array, write_json
from roadsigns.finder.params import Params


def main(params: ParamsFile) -> None:
    if scenes := scenes_by_part():
        FINDER.mkdir(parents=True, exist_ok=True)
        train(scenes, params)
        say(f"Trained {FINDER_MODEL} on {len(scenes[TRAIN]):,} photos")
        return
    write_json(FINDER / "none.json", {})  # or DVC would warn of an empty folder
    if read_scenes(SCENES):
        say("No finder is trained: training, validation and test each need a photo with a box.")


def train(scenes: dict[int, list[Scene]], params: ParamsFile) -> None:
    # Here, so that data without boxes does not wait for torch.
    from roadsigns.core import device
    from roadsigns.finder.training import train_finder
    from roadsigns.training.checkpoints import Checkpoints

    seed, settings = params.get("seed", Seed), params.get("finder", Params)
    device.prepare(seed, params.get("precision", Precision))
    checkpoints = Checkpoints(CHECKPOINTS / "finder", [plan_file("finder"), INGEST, SCENES, SPLIT])
    drawings = read_array(INGEST / "drawings.npy")
    FINDER_MODEL.write_bytes(train_finder(scenes[TRAIN], scenes[VAL], drawings, settings, seed, checkpoints))
    checkpoints.clear()


if __name__ == "__main__":
    run_stage(main)
