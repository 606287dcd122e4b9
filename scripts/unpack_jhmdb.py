"""Write JHMDB as frame folders with boxes, which `sotkit train` reads. The actions of the dev set are left out."""

import argparse
from collections import defaultdict
from pathlib import Path

import av
import numpy as np
from scipy.io import loadmat
from tqdm import tqdm

from sotkit.core.boxes import Floats
from sotkit.data.annotations import format_boxes

SET_ASIDE = {"catch", "climb_stairs", "jump", "kick_ball", "pick", "run"}
FRAME_STEP = 3  # neighbouring frames hardly differ, and a data set is drawn by its number of frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="a folder per action, of .avi files")
    parser.add_argument("annotations", type=Path, help="jhmdb_annot.mat, as published with Action Tubes")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    table = loadmat(args.annotations, simplify_cells=True)["annot"]
    clips: dict[tuple[str, str], dict[int, Floats]] = defaultdict(dict)
    for action, video, frame, box in zip(
        *(table[key] for key in ("action", "video_id", "frame", "bound")), strict=True
    ):
        if action not in SET_ASIDE and frame % FRAME_STEP == 1:
            clips[action, video][int(frame)] = box - (1, 1, 0, 0)

    for index, ((action, video), boxes) in enumerate(tqdm(clips.items())):
        (folder := args.out / f"{action}_{index:03}").mkdir(parents=True)
        rows = []
        with av.open(args.videos / action / f"{video}.avi") as container:
            for number, picture in enumerate(container.decode(video=0), 1):
                if number in boxes:
                    picture.to_image().save(folder / f"{number:04}.jpg", quality=95)
                    rows.append(boxes[number])
        (folder / "groundtruth.txt").write_text(format_boxes(np.array(rows)))


if __name__ == "__main__":
    main()
