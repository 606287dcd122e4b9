"""Write a small copy of a training set, for a machine with little room. `sotkit train` reads the copy.

Images become WebP files. They decode slowly, so run this again on that machine with `--suffix .jpg --quality 95`.
"""

import argparse
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from sotkit.core import boxes
from sotkit.core.frames import open_image
from sotkit.data.readers import MODEL_LABELS, read_dataset
from sotkit.data.scenes import Scene


@dataclass(frozen=True)
class Shrinker:
    out: Path
    side: int
    quality: int
    suffix: str
    frame_step: int

    def write(self, number: int, scene: Scene) -> None:
        """The names keep the scenes in order, because a neighbour often holds a look-alike."""
        name, is_still = f"{number:06d}", len(scene.frames) == 1
        if scene.boxes is None and is_still:
            self._mask(scene.masks[0], f"masks/{name}", self._image(scene.frames[0], f"images/{name}"))
        elif scene.boxes is None:
            for index in range(0, len(scene.frames), self.frame_step):
                zoom = self._image(scene.frames[index], f"JPEGImages/{name}/{index:05d}")
                self._mask(scene.masks[index], f"Annotations/{name}/{index:05d}", zoom)
        elif is_still:
            self._image(scene.frames[0], f"images/{name}")
            shares = scene.boxes[:, 0] / (1 if scene.relative else np.tile(open_image(scene.frames[0]).size, 2))
            rows = np.column_stack([np.zeros(len(shares)), boxes.centre(shares), shares[:, 2:]])
            np.savetxt(self._path(f"labels/{name}.txt"), rows, "%.5g")
        else:
            tracks = []
            for index in range(0, len(scene.frames), self.frame_step):
                zoom = self._image(scene.frames[index], f"{name}/img1/{index:06d}")
                for identity in np.flatnonzero(boxes.is_present(scene.boxes[:, index])):
                    tracks.append([index, identity, *(scene.boxes[identity, index] * zoom + (1, 1, 0, 0)), 1, 1, 1])
            np.savetxt(self._path(f"{name}/gt/gt.txt"), np.array(tracks), "%.6g", ",")

    def _image(self, file: Path, stem: str) -> float:
        """Returns the factor by which it shrank."""
        image = open_image(file).convert("RGB")
        zoom = min(self.side / max(image.size), 1)
        _resized(image, zoom, Image.Resampling.BICUBIC).save(
            self._path(stem + self.suffix), quality=self.quality, method=2
        )
        return zoom

    def _mask(self, file: Path, stem: str, zoom: float) -> None:
        image = open_image(file)
        if image.mode == "P":
            small = _resized(image, zoom, Image.Resampling.NEAREST)
        else:
            grey = np.asarray(_resized(image.convert("L"), zoom, Image.Resampling.BILINEAR))
            small = Image.fromarray(grey > grey.max() // 2)
        small.save(self._path(f"{stem}.png"))

    def _path(self, name: str) -> Path:
        (self.out / name).parent.mkdir(parents=True, exist_ok=True)
        return self.out / name


def _resized(image: Image.Image, zoom: float, method: Image.Resampling) -> Image.Image:
    return image.resize((round(image.width * zoom), round(image.height * zoom)), method)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--side", type=int, default=4096, help="the most pixels on an image's longer side")
    parser.add_argument("--quality", type=int, default=60, help="default: %(default)s")
    parser.add_argument("--suffix", choices=(".webp", ".jpg"), default=".webp")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="keep every Nth still, or frame of a clip")
    args = parser.parse_args()
    dataset = read_dataset(args.data)
    args.out.mkdir(parents=True)
    if dataset.is_model_labelled:
        shutil.copyfile(args.data / MODEL_LABELS, args.out / MODEL_LABELS)
    scenes = dataset.scenes if dataset.is_video else dataset.scenes[:: args.every]
    shrinker = Shrinker(args.out, args.side, args.quality, args.suffix, args.every)
    with ProcessPoolExecutor() as pool:
        list(pool.map(shrinker.write, range(len(scenes)), scenes, chunksize=1 + len(scenes) // 200))


if __name__ == "__main__":
    main()
