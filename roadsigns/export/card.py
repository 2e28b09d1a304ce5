"""What an exported model achieves, as figures and in a few lines."""

from typing import Any

import numpy as np

from roadsigns.core.dataset import Dataset
from roadsigns.core.scores import score
from roadsigns.evaluate.assessment import assess, describe_accuracy, weakest_classes
from roadsigns.evaluate.calibration import calibration_error
from roadsigns.predict.runtime import Model


def make_card(
    exported: Model, validated: Model, test_logits: np.ndarray, data: Dataset, temperature: float
) -> dict[str, Any]:
    threshold, labels = exported.metadata.threshold, data.labels[data.test]
    on_val = validated.run(data.images[data.val], "probabilities")
    on_test = exported.run(data.images[data.test], "probabilities")
    val = assess(on_val, threshold, data.labels[data.val], data.groups[data.val], data.classes)
    test = assess(on_test, threshold, labels, data.groups[data.test], data.classes)
    return {
        "model": exported.metadata.name,
        "scored_on": data.scored_on,
        "temperature": round(temperature, 4),
        "threshold": threshold,
        **{f"val_{key}": val[key] for key in ("accuracy", "accepted")},
        **{f"test_{key}": value for key, value in test.items() if key not in ("classes", "confusions")},
        "test_weakest_classes": weakest_classes(test),
        "test_loss_uncalibrated": score(test_logits, labels)["loss"],
        "test_loss": score(np.log(on_test + 1e-12), labels)["loss"],
        "test_calibration_error": round(calibration_error(on_test, labels), 6),
    }


def summary(card: dict[str, Any]) -> str:
    test = {key.removeprefix("test_"): value for key, value in card.items()}
    weakest = [
        f"{row['class']!r} ({row['right']} of {row['images']} right)" for row in test["weakest_classes"]
    ]
    on = "" if card["scored_on"] == "photos" else f" on {card['scored_on']}"
    return "\n".join(
        [
            f"Exported {card['model']}, with a validation accuracy{on} of {card['val_accuracy']:.2%}.",
            f"Test accuracy{on}: {describe_accuracy(test)}",
            f"Weakest classes: {', '.join(weakest) or 'none, as no test image was missed'}",
        ]
        + ["Photos will score otherwise. Label some, and run `roadsigns evaluate` on them."] * bool(on)
    )
