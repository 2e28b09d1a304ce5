"""How often each photo and each rendered sign is shown, and which classes it is weighed against."""

import numpy as np

from roadsigns.core.dataset import Dataset
from roadsigns.core.sampling import Sampler
from roadsigns.training.schedule import refit_weights

_SIZE_POWER = 0.5  # a class with four times the photos is shown twice as often
_RENDERED_SHARE = 0.5
_ONLY_DRAWN_WEIGHT = 3  # such a class must carry over to photos without having seen one
_FEW_PHOTOS = 20  # a class with this many gets half of the photos' usual share


class Mixture:
    def __init__(self, data: Dataset) -> None:
        self.rows = np.concatenate([data.training_photos, data.rendered])
        self.labels, self.is_photo = data.labels[self.rows], self.rows < data.photos
        self._photos, self._rendered = (
            np.bincount(self.labels[kind], minlength=len(data.classes))
            for kind in (self.is_photo, ~self.is_photo)
        )
        self._has_drawing = np.isin(np.arange(len(data.classes)), data.info.get("drawn", []))
        self.sampler = Sampler(self._weights() * refit_weights(self.rows, data))

    def _weights(self) -> np.ndarray:
        photos, is_drawn = self._photos, self._rendered > 0
        usual = np.median(photos[photos > 0]) if photos.any() else 1
        of_class = np.where(is_drawn, np.maximum(photos, usual), photos) ** _SIZE_POWER
        of_class[photos == 0] *= _ONLY_DRAWN_WEIGHT
        photo_share = np.where(is_drawn, (1 - _RENDERED_SHARE) * photos / (photos + _FEW_PHOTOS), 1)
        per_photo = of_class * photo_share / photos.clip(1)
        per_rendered = of_class * (1 - photo_share) / self._rendered.clip(1)
        return np.where(self.is_photo, per_photo[self.labels], per_rendered[self.labels])

    def rivals(self, labels: np.ndarray, is_photo: np.ndarray) -> np.ndarray:
        """(N, classes). A photo is not weighed against classes without photos.

        Otherwise looking real would count against them. The drawing of the photo's class teaches that
        difference instead, so a class without one is weighed against all.
        """
        has_both = (self._photos > 0) & self._has_drawing
        return ~(is_photo & has_both[labels])[:, None] | (self._photos > 0)
