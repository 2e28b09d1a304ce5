"""From a scene to a photo: light, lens, sensor and compression.

Blur and noise act on light, before the tone curve and the clipping. That is what makes an
overexposed white face swallow its thin black strokes.
"""

import cv2
import numpy as np

from roadsigns.render.noise import grain, log_uniform, smooth_noise

_GAMMAS = (1.0, 2.2)
_DARKEST = 0.08
_EXPOSURES = ((_DARKEST, 0.5), (0.5, 1.1), (1, 3))  # of the sign's white: dark, usual and overexposed
_EXPOSURE_SHARES = (0.4, 0.4, 0.2)
_COLOR_CAST = 0.06
_MOST_HAZE = 0.5
_SHADED_SHARE, _DEEPEST_SHADE = 0.25, 0.8
_SHAKEN_SHARE, _LONGEST_SHAKE = 0.25, 0.2  # as a share of the side
_FEWEST_PIXELS = 18
_MOST_NOISE = 0.06
_MOSAIC_SHARE, _SHARPENED_SHARE, _JPEG_SHARE = 0.4, 0.3, 0.15
_DEMOSAICINGS = (cv2.COLOR_BayerRGGB2RGB, cv2.COLOR_BayerRGGB2RGB_EA)
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32).reshape(256, 1, 1)


def photographed(scene: np.ndarray, size: int, rng: np.random.Generator, sign_share: float = 1) -> np.ndarray:
    """From a square uint8 `scene`, whose signs span this share of it, to a photo of `size` a side."""
    gamma = rng.uniform(*_GAMMAS)
    light = _lit(scene, gamma, rng)
    if rng.random() < _SHAKEN_SHARE:
        light = cv2.filter2D(light, -1, _streak(len(scene) * sign_share * _LONGEST_SHAKE * rng.random(), rng))
    pixels = round(log_uniform(_FEWEST_PIXELS / sign_share, len(scene), rng))
    light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.2, 0.65) * len(scene) / pixels)
    photo = _developed(cv2.resize(light, (pixels, pixels)), gamma, rng)
    return cv2.resize(photo, (size, size), interpolation=cv2.INTER_CUBIC if pixels < size else cv2.INTER_AREA)


def _lit(scene: np.ndarray, gamma: float, rng: np.random.Generator) -> np.ndarray:
    """Linear light, in which 1 fills the sensor."""
    low, high = _EXPOSURES[np.searchsorted(np.cumsum(_EXPOSURE_SHARES), rng.random())]
    exposure, third = log_uniform(low, high, rng), len(scene) // 3
    highlights = max(scene[third:-third, third:-third].max() / 255, _DARKEST)  # it meters for the sign
    casts = np.exp(rng.normal(0, _COLOR_CAST, (2, 3)))
    haze = _MOST_HAZE * rng.random() ** 3 / max(exposure, 1) ** 2 * casts[0]
    levels = (_LEVELS / highlights * (1 - haze) + haze) * exposure * casts[1]
    light = cv2.LUT(scene, (levels**gamma).astype(np.float32))
    if rng.random() < _SHADED_SHARE:
        blobs = smooth_noise(len(scene), log_uniform(1, 10, rng), rng)
        shade = 1 - _DEEPEST_SHADE * rng.random() * (blobs * log_uniform(0.5, 4, rng) + 0.5).clip(0, 1)
        light *= cv2.merge([shade] * 3)
    return light


def _streak(length: float, rng: np.random.Generator) -> np.ndarray:
    """The kernel of a straight motion."""
    angle, reach = rng.uniform(0, np.pi), int(length / 2) + 1
    end = np.round(length / 2 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    cv2.line(kernel, (reach - end).tolist(), (reach + end).tolist(), 1)
    return kernel / kernel.sum()


def _developed(light: np.ndarray, gamma: float, rng: np.random.Generator) -> np.ndarray:
    values = cv2.pow(np.clip(light, 1e-6, 1), 1 / gamma)
    noise = _MOST_NOISE * rng.random() ** 2 * (cv2.mean(values)[1] + 0.1)
    photo = cv2.addWeighted(values, 255, grain(len(values), rng), 255 * noise, 0, dtype=cv2.CV_8U)
    if rng.random() < _MOSAIC_SHARE:  # a sensor sees one colour per pixel, which leaves coloured fringes
        mosaic = photo[..., 1].copy()
        mosaic[::2, ::2], mosaic[1::2, 1::2] = photo[::2, ::2, 0], photo[1::2, 1::2, 2]
        photo = cv2.cvtColor(mosaic, _DEMOSAICINGS[rng.integers(len(_DEMOSAICINGS))])
    if rng.random() < _SHARPENED_SHARE:
        amount = rng.uniform(0, 1.5)
        photo = cv2.addWeighted(photo, 1 + amount, cv2.blur(photo, (3, 3)), -amount, 0)
    if rng.random() < _JPEG_SHARE:
        _, content = cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))])
        photo = np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR))
    return photo
