"""Run `sotkit demo`, and store its video as the README's animation."""

import subprocess
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from sotkit.core.files import replacing
from sotkit.core.footage import DEFAULT_FPS, read_frames
from sotkit_harness.tools.demo import VIDEO_FILE

ANIMATION = Path(__file__).resolve().parents[1] / "docs/images/demo.webp"
_STRIDE = 3


def main() -> None:
    with TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "sotkit_harness", "demo", "--out", folder], check=True)
        frames = islice(read_frames(Path(folder, VIDEO_FILE)), 0, None, _STRIDE)
        first, *rest = (Image.fromarray(frame.pixels()) for frame in frames)
    with replacing(ANIMATION) as scratch:
        first.save(scratch, "WEBP", append_images=rest, duration=round(1000 * _STRIDE / DEFAULT_FPS), quality=50)


if __name__ == "__main__":
    main()
