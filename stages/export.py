"""The best model by validation, calibrated, as one file."""

from roadsigns.core.dataset import EXPORT, MODELS, Dataset
from roadsigns.core.errors import reported
from roadsigns.core.params import ParamsFile
from roadsigns.core.progress import say
from roadsigns.core.store import write_json
from roadsigns.shipping.export import best_by_validation, export
from roadsigns.shipping.params import Params


def main() -> None:
    params, data = ParamsFile(), Dataset.load()
    best = best_by_validation([MODELS / run for run in params.runs()], data)
    model, card = export(best, data, params.get("export", Params))
    write_json(EXPORT / "card.json", card)
    (EXPORT / "model.onnx").write_bytes(model)
    say(f"Exported {best.name} to {EXPORT / 'model.onnx'}")


if __name__ == "__main__":
    with reported():
        main()
