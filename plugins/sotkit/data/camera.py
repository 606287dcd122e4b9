"""What light, lenses and codecs do to a picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from sotkit.core.boxes import Floats
from sotkit.core.frames import Pixels

_LUMA = np.array([0.299, 0.587, 0.114])


def relight(picture: Pixels, change: Floats, grey: bool) -> Pixels:
    """Apply `change`, 7 numbers of order 1: exposure, contrast, saturation, gamma and a gain per channel."""
    exposure, contrast, saturation, gamma = np.exp(change[:4] * (0.22, 0.18, 0.25, 0.2))
    saturation, gains = (0, np.ones(3)) if grey else (saturation, np.exp(0.05 * change[4:]))
    mixing = (saturation * np.eye(3) + (1 - saturation) * _LUMA) * (gains * exposure * contrast)[:, None]
    curve = (255 * np.linspace(0, 1, 256) ** gamma + 0.5).astype(np.uint8)
    lifted = np.column_stack([mixing, np.full(3, 110 * exposure * (1 - contrast))])
    return np.asarray(cv2.LUT(cv2.transform(picture, lifted), curve), np.uint8)


def shade(picture: Pixels, shadows: Floats) -> Pixels:
    """Uneven light, from a coarse grid of logarithmic gains."""
    gains = cv2.resize(np.minimum(100 * np.exp(shadows), 255).astype(np.uint8), picture.shape[1::-1])
    return np.asarray(cv2.multiply(picture, cv2.merge([gains] * 3), scale=0.01), np.uint8)


def smear(picture: Pixels, motion: Floats) -> Pixels:
    """Motion blur along a vector, in pixels."""
    reach = int(np.abs(motion).max() / 2 + 0.5)
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    x, y = np.rint(reach + np.linspace(-0.5, 0.5, 2 * reach + 1)[:, None] * motion).astype(int).T
    kernel[y, x] = 1
    return np.asarray(cv2.filter2D(picture, -1, kernel / kernel.sum()), np.uint8)


@dataclass(frozen=True)
class Camera:
    """The traits that stay the same through one clip."""

    grey: bool
    noise: float
    jpeg_quality: int | None

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Camera":
        return cls(
            grey=rng.random() < 0.15,
            noise=rng.uniform(2, 12) if rng.random() < 0.2 else 0,
            jpeg_quality=int(rng.integers(25, 85)) if rng.random() < 0.35 else None,
        )

    def record(self, picture: Pixels, rng: np.random.Generator, resolution: float = 1) -> Pixels:
        """Add noise and compression, on a sensor that has `resolution` of the picture's pixels per side."""
        size = picture.shape[1::-1]
        sensed: cv2.typing.MatLike = picture
        if resolution < 1:
            sensed = cv2.resize(
                sensed, [max(round(side * resolution), 2) for side in size], interpolation=cv2.INTER_AREA
            )
        if self.noise:
            grain = cv2.merge([rng.integers(0, 256, sensed.shape[:2], np.uint8)] * 3)
            sensed = cv2.addWeighted(sensed, 1, grain, self.noise / 74, -127.5 * self.noise / 74)
        if self.jpeg_quality:
            encoded = cv2.imencode(".jpg", sensed, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
            sensed = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        return np.asarray(cv2.resize(sensed, size) if resolution < 1 else sensed, np.uint8)
