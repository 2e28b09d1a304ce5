"""Redraw the README's picture: a drawn street, as `roadsigns detect --draw` marks it.

python -m benchmarks.readme_picture
"""

from PIL import Image

from benchmarks.common import ROOT
from roadsigns import Detector
from roadsigns.predict.marking import mark
from tests.streets import street

SIGNS = [
    ("no-entry", 130, 170, 74),
    ("danger", 370, 225, 40),
    ("keep-right", 590, 245, 34),
    ("priority-road", 810, 95, 84),
    ("ahead-only", 814, 185, 76),
]

if __name__ == "__main__":
    photo = Image.fromarray(street(SIGNS, (1040, 520), seed=3)[0])
    mark(photo, Detector().detect(photo)).crop((0, 60, 1040, 420)).save(ROOT / "docs/images/street.png")
