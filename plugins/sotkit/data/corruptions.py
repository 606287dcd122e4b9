"""The 15 corruptions of ImageNet-C at their five severities, repeatable frame by frame."""

import hashlib
import importlib.metadata
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sotkit.core.errors import InputError
from sotkit.core.extras import require_extra
from sotkit.core.frames import Frame, ImageLike, Pixels

GROUPS = {
    "noise": ("gaussian_noise", "shot_noise", "impulse_noise"),
    "blur": ("defocus_blur", "glass_blur", "motion_blur", "zoom_blur"),
    "weather": ("snow", "frost", "fog", "brightness"),
    "digital": ("contrast", "elastic_transform", "pixelate", "jpeg_compression"),
}
CORRUPTIONS = tuple(name for names in GROUPS.values() for name in names)
SEVERITIES = (1, 2, 3, 4, 5)

_MIN_SIDE = 32  # the library refuses less
_SEEDED_BY_ARGUMENT = ("glass_blur", "impulse_noise")  # the others draw from NumPy's global generator
_FRAME_FOLDERS = ("img", "img1", "color")
_lock = threading.Lock()


@dataclass(frozen=True)
class Corruption:
    name: str
    severity: int
    seed: int = 0

    def __post_init__(self) -> None:
        if self.name not in CORRUPTIONS:
            raise InputError(
                f"unknown corruption {self.name!r}; give one of {', '.join(CORRUPTIONS)}, "
                f"or a group: {', '.join(GROUPS)}"
            )
        if self.severity not in SEVERITIES:
            raise InputError(f"severity {self.severity!r} is not one of 1 to 5")

    def __str__(self) -> str:
        return f"{self.name}-{self.severity}"

    def __call__(self, image: ImageLike, label: str | int) -> Pixels:
        """The corrupted frame in RGB. Its random part follows from `label`, so give each frame its own."""
        library_version()
        import imagecorruptions

        pixels = Frame(image).pixels()
        height, width = pixels.shape[:2]
        margins = (0, max(_MIN_SIDE - height, 0)), (0, max(_MIN_SIDE - width, 0)), (0, 0)
        seed = int.from_bytes(hashlib.sha256(os.fsencode(f"{self.seed}/{self}/{label}")).digest()[:4])
        extra = {"seed": seed} if self.name in _SEEDED_BY_ARGUMENT else {}
        with _prepared(imagecorruptions.corruptions, seed):
            result = imagecorruptions.corrupt(np.pad(pixels, margins, "symmetric"), self.severity, self.name, **extra)
        return np.ascontiguousarray(result[:height, :width])


def select(names: Sequence[str] = (), severities: Sequence[int] = (), seed: int = 0) -> list[Corruption]:
    """Each named corruption or group at each severity, in the standard order. Naming none means all."""
    chosen = {
        Corruption(name, severity, seed)
        for word in names or CORRUPTIONS
        for name in GROUPS.get(word, (word,))
        for severity in severities or SEVERITIES
    }
    return sorted(chosen, key=lambda item: (CORRUPTIONS.index(item.name), item.severity))


def frame_label(file: Path) -> str:
    """A frame's sequence and name, which stay the same wherever the data set lies."""
    folder = Path(os.path.abspath(file)).parent
    return f"{(folder.parent if folder.name in _FRAME_FOLDERS else folder).name}/{file.stem}"


@lru_cache(maxsize=1)
def library_version() -> str:
    require_extra("corruptions", "corrupting frames")
    return importlib.metadata.version("imagecorruptions-imaug")


@contextmanager
def _prepared(library: Any, seed: int) -> Iterator[None]:
    """Seed NumPy's global generator and give the library the faster zoom. Both are then put back."""
    with _lock:
        state, zoom = np.random.get_state(legacy=False), library.scizoom  # noqa: NPY002
        try:
            np.random.seed(seed)  # noqa: NPY002
            library.scizoom = _zoom
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002
            library.scizoom = zoom


def _zoom(image: NDArray[Any], factors: Sequence[float], order: int) -> NDArray[Any]:
    """SciPy's linear zoom, one axis at a time. Its own, over three axes at once, is half of the benchmark's cost."""
    height, width, channels = image.shape
    rows, columns = _interpolation(height, factors[0]), _interpolation(width, factors[1])
    wide = columns @ image.swapaxes(0, 1).reshape(width, -1)
    tall = rows @ wide.reshape(-1, height, channels).swapaxes(0, 1).reshape(height, -1)
    return tall.reshape(rows.shape[0], -1, channels).astype(image.dtype)


@lru_cache(maxsize=256)
def _interpolation(length: int, factor: float) -> Any:
    """The sparse matrix that zooms one axis."""
    from scipy import sparse

    count = round(length * factor)
    places = np.arange(count) * ((length - 1) / (count - 1))
    (inside,) = np.nonzero(places <= length - 1)  # SciPy leaves the last pixel black if rounding puts it outside
    share, before = np.modf(places[inside])
    sources = np.minimum(np.r_[before, before + 1], length - 1).astype(int)
    return sparse.csr_array((np.r_[1 - share, share], (np.r_[inside, inside], sources)), (count, length))
