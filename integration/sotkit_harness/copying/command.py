"""`sotkit corrupt` and `sotkit stylize`."""

import hashlib
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sotkit.core.files import sha256
from sotkit.core.frames import Pixels
from sotkit.data.corruptions import Corruption, library_version
from sotkit.data.styles import read_styles
from sotkit_harness.copying.inventory import Picture, take_inventory
from sotkit_harness.copying.writing import Copy, write_copies
from sotkit_harness.execution.parallel import Parallelism


def corrupt(data: Path, out: Path, corruptions: Sequence[Corruption], parallelism: Parallelism) -> str:
    """One corruption's copy is `out` itself; several get a folder each."""
    copies = [
        Copy(
            out.absolute() / (str(corruption) if len(corruptions) > 1 else ""),
            partial(_corrupted, corruption),
            {"corruption": str(corruption), "seed": corruption.seed, "library": library_version()},
            jpeg_quality=100,
        )
        for corruption in corruptions
    ]
    return write_copies(take_inventory(data), out, copies, parallelism)


def _corrupted(corruption: Corruption, pixels: Pixels, picture: Picture) -> Pixels:
    return corruption(pixels, picture.label)


def stylize(data: Path, style_folder: Path, out: Path, alpha: float, seed: int, device: str) -> str:
    styles, source = read_styles(style_folder), take_inventory(data)
    from sotkit.methods.adain.stylizer import DECODER, Stylizer

    stylizer = Stylizer(device, alpha)

    def painted(pixels: Pixels, picture: Picture) -> Pixels:
        draw = int.from_bytes(hashlib.sha256(os.fsencode(f"{seed}/{picture.clip}")).digest())
        return stylizer(pixels, styles[draw % len(styles)])

    paintings = hashlib.sha256("".join(map(sha256, styles)).encode()).hexdigest()
    options = {"styles": paintings, "alpha": alpha, "seed": seed, "decoder": sha256(DECODER)}
    return write_copies(source, out, [Copy(out, painted, options, jpeg_quality=95)], Parallelism(jobs=1))
