"""Independent references: recipe A's features, one image (H, W, 3 or 1) at a time, and COCO's mAP."""

import contextlib

import numpy as np
import skimage.feature
from PIL import Image


def color(image, bins=64):
    counts = [
        np.bincount(image[..., c].ravel().astype(int) * bins // 256, minlength=bins)
        for c in range(image.shape[2])
    ]
    return np.concatenate(counts) / image[..., 0].size


def edges(image, bins=64):
    gray = np.asarray(Image.fromarray(image).convert("L") if image.shape[2] == 3 else image[..., 0], float)
    down, across = gray[:-2] + 2 * gray[1:-1] + gray[2:], gray[:, :-2] + 2 * gray[:, 1:-1] + gray[:, 2:]
    dx, dy = down[:, 2:] - down[:, :-2], across[2:] - across[:-2]
    degrees = (np.degrees(np.arctan2(dy, dx)) + 180 + 1e-7) % 360  # a tie goes to the upper bin
    votes = np.bincount((degrees * bins / 360).astype(int).ravel(), np.sqrt(dx * dx + dy * dy).ravel(), bins)
    return votes / max(votes.sum(), 1e-12)


def cooccurrence(image, levels=3, distance=10):
    channels = image.shape[2]
    code = (image.astype(int) * levels // 256) @ levels ** np.arange(channels)[::-1]
    codes = levels**channels
    pairs = [code[:, :-distance] * codes + code[:, distance:], code[:-distance] * codes + code[distance:]]
    counts = sum(np.bincount(pair.ravel(), minlength=codes**2) for pair in pairs).reshape(codes, codes)
    return (counts + counts.T).ravel() / (2 * counts.sum())


def hog(image, orientations=9, cell=32, block=2):
    pixels, axis = (image, -1) if image.shape[2] == 3 else (image[..., 0], None)
    return skimage.feature.hog(
        pixels, orientations, (cell, cell), (block, block), transform_sqrt=True, channel_axis=axis
    )


FEATURES = {"color": color, "edges": edges, "cooccurrence": cooccurrence, "hog": hog}


def coco_map50(truth, answers):
    """Rows of (photo number, class, box), and for `answers` also the confidence."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def entry(number, photo, label, box, confidence=1):
        left, top, right, bottom = map(float, box)
        extent = {"bbox": [left, top, right - left, bottom - top], "area": (right - left) * (bottom - top)}
        return dict(id=number, image_id=photo, category_id=label, score=confidence, iscrowd=0, **extent)

    sides = []
    with contextlib.redirect_stdout(None):
        for rows in (truth, answers):
            sides.append(coco := COCO())
            coco.dataset = {
                "images": [{"id": photo} for photo in {row[0] for row in truth + answers}],
                "categories": [{"id": label} for label in {row[1] for row in truth + answers}],
                "annotations": [entry(number, *row) for number, row in enumerate(rows, 1)],
            }
            coco.createIndex()
        scorer = COCOeval(*sides, "bbox")
        scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    return scorer.stats[1]
