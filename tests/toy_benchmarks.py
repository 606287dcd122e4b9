"""Tiny data sets in the published layouts, and a tracker that costs nothing."""

import io
import json
import os
import signal
from pathlib import Path

import numpy as np
from PIL import Image

import sotkit

SIZE = (96, 64)
Image.new("RGB", SIZE, "grey").save(_buffer := io.BytesIO(), "JPEG")
JPEG = _buffer.getvalue()


class Wobble(sotkit.Tracker):
    """Strays at random. It kills its process in mid-sequence if it can remove the file that WOBBLE_DIES names."""

    starts = 0

    def start(self, frame, box, rng):
        self.rng, self.frames = rng, 0
        Wobble.starts += 1

    def locate(self, frame, box):
        self.frames += 1
        if self.frames == 5 and (order := os.environ.get("WOBBLE_DIES")):
            try:
                os.unlink(order)
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        return sotkit.Estimate(box + self.rng.normal(0, 1.5, 4), self.rng.random())


def wobble(folder):
    return write(folder / "wobble.yaml", "format: 1\nclass: toy_benchmarks:Wobble\n")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def rows(table, separator=","):
    return "".join(separator.join(f"{value:g}" for value in np.ravel(row)) + "\n" for row in table)


def frames(folder, count, pattern="{:04d}.jpg", first=1):
    for number in range(first, first + count):
        write(folder / pattern.format(number), JPEG)


def walk(count, seed=0):
    """Boxes that wander about the left edge of the frame."""
    steps = np.random.default_rng(seed).integers(-2, 3, (count, 4))
    return np.maximum(steps.cumsum(axis=0) + np.array([2.0, 15, 30, 24]), (-99, -99, 4, 4))


def otb(folder, truth):
    frames(folder / "img", len(truth))
    write(folder / "groundtruth_rect.txt", rows(truth))


def uav(root, name, truth, video=None, first=1, version="UAV123"):
    frames(root / "data_seq" / version / (video or name), len(truth) + 2, "{:06d}.jpg", max(first - 1, 1))
    write(root / "anno" / version / f"{name}.txt", rows(truth).replace("nan", "NaN"))


def got10k(root, split, number, truth, covered=()):
    folder = root / split / f"GOT-10k_{split.title()}_{number:06d}"
    frames(folder, len(truth), "{:08d}.jpg")
    write(folder / "groundtruth.txt", rows(truth[:1] if split == "test" else truth))
    write(folder.parent / "list.txt", "\n".join(sorted(path.name for path in folder.parent.glob("GOT*"))))
    if split != "test":
        hidden = np.isin(np.arange(len(truth)), covered)
        write(folder / "meta_info.ini", f"[METAINFO]\nresolution: {SIZE}\n")
        for label, values in (("cover", 8 * ~hidden), ("absence", 1 * hidden), ("cut_by_image", 0 * hidden)):
            write(folder / f"{label}.label", rows(values))


def lasot(root, name, truth, hidden=()):
    folder = root / name.partition("-")[0] / name
    frames(folder / "img", len(truth), "{:08d}.jpg")
    write(folder / "groundtruth.txt", rows(truth))
    write(folder / "full_occlusion.txt", rows([1 * np.isin(np.arange(len(truth)), hidden)]))
    write(folder / "out_of_view.txt", rows([np.zeros(len(truth))]))


def trackingnet(root, chunk, name, truth):
    frames(root / chunk / "frames" / name, len(truth), "{}.jpg", first=0)
    write(root / chunk / "anno" / f"{name}.txt", rows(truth[:1] if chunk == "TEST" else truth))


def vot(folder, lines):
    frames(folder / "color", len(lines), "{:08d}.jpg")
    write(folder / "groundtruth.txt", "\n".join(lines) + "\n")
    write(folder / "sequence", "channels.color=color/%08d.jpg\nformat=default\nfps=30\n")


def tnl2k(folder, truth):
    frames(folder / "imgs", len(truth), "{:05d}.jpg")
    write(folder / "groundtruth.txt", rows(truth))
    write(folder / "language.txt", "the grey thing")


def uavdt(root, name, truth, images="UAV-benchmark-S", annotations="UAV-benchmark-SOT_v1.0/anno"):
    frames(root / images / name, len(truth), "img{:06d}.jpg")
    write(root / annotations / f"{name}_gt.txt", rows(truth))


def visdrone(split, name, truth):
    frames(split / "sequences" / name, len(truth), "img{:07d}.jpg")
    write(split / "annotations" / f"{name}.txt", rows(truth))


def anti_uav_label(path, truth):
    """NaN marks the frames without the target."""
    exist = np.isfinite(truth).all(axis=1)
    boxes = [list(map(float, box)) if is_there else [] for box, is_there in zip(truth, exist, strict=True)]
    return write(path, json.dumps({"exist": (1 * exist).tolist(), "gt_rect": boxes}))


def anti_uav(folder, truth):
    frames(folder, len(truth), "{:06d}.jpg")
    anti_uav_label(folder / "IR_label.json", truth)


def scores(out):
    return json.loads(Path(out, "scores.json").read_text())


def only_entry(out):
    (entry,) = scores(out)["trackers"].values()
    return entry
