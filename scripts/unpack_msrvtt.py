"""Write MSR-VTT's side-by-side frames as folders of two, for `sotkit label --every 1 --frames 2`."""

import argparse
import re
from collections import defaultdict
from pathlib import Path

from PIL import Image
from tqdm import tqdm

BEST_GAP = 20  # frames: enough for a change of pose, and seldom across a cut


def gap(file: Path) -> int:
    first, second = map(int, re.findall(r"\d+", file.stem))
    return abs(second - first)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="a folder per pair, as published with ImageCoDe")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    by_video = defaultdict(list)
    for file in sorted(args.pairs.glob("*/*.jpg")):
        by_video[re.findall(r"video\d+", file.parent.name)[0]].append(file)
    for video, files in tqdm(by_video.items()):  # one pair of each, since variety counts most
        (args.out / video).mkdir(parents=True)
        with Image.open(min(files, key=lambda file: abs(gap(file) - BEST_GAP))) as image:
            half = image.width // 2
            for index in range(2):
                frame = image.crop((index * half, 0, (index + 1) * half, image.height))
                frame.save(args.out / video / f"{index}.webp", quality=65, method=2)


if __name__ == "__main__":
    main()
