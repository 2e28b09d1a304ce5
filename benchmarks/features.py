"""Our feature kernels against scikit-image and plain NumPy, on real images at 200 px and one core each.

python -m benchmarks.features FOLDER_OF_IMAGES
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import ROOT, seconds
from roadsigns.core.images import decode, open_image, resize, to_gray
from roadsigns.core.params import ParamsFile
from roadsigns.core.plugins import load_plugin
from tests import references


def main(folder: str) -> None:
    paths = sorted(Path(folder).rglob("*.jpg"))[::5][:200]
    rgb = np.stack([resize(decode(open_image(path)), 200) for path in paths])
    params = ParamsFile(ROOT / "params.yaml")
    for name, reference in references.FEATURES.items():
        feature = load_plugin("features", name)
        compute = partial(feature.compute, params=params.get(f"extract.{name}", feature.Params))
        for color, images in {"rgb": rgb, "gray": to_gray(rgb)}.items():
            images.flags.writeable = False
            gap = np.abs(compute(images) - [reference(image) for image in images]).max()
            theirs = seconds(lambda: [reference(image) for image in images], 2)  # noqa: B023
            ours = seconds(partial(compute, images), 5)
            speed = len(images) / ours
            print(f"{name}-{color}: {speed:,.0f} images/s, {theirs / ours:.1f}x, largest gap {gap:.0e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
