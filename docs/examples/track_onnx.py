"""Tracks with the graphs of `sotkit export fct --out GRAPHS`. It needs only NumPy, OpenCV and ONNX Runtime.

python track_onnx.py GRAPHS VIDEO X,Y,W,H
"""

import json
import os
import sys
from pathlib import Path

import cv2
import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime would report its use
import onnxruntime

SIZE_RATE = 0.3  # how far the box's size follows the network's in one frame


class Graph:
    """Inputs that are not given are zeros."""

    def __init__(self, folder, described):
        self.session = onnxruntime.InferenceSession(folder / described["file"])
        self.ports = described["inputs"]

    def __call__(self, *values):
        values += (0,) * (len(self.ports) - len(values))
        inputs = {}
        for port, value in zip(self.ports, values, strict=True):
            inputs[port["name"]] = np.broadcast_to(value, port["shape"]).astype(port["type"])
        return self.session.run(None, inputs)


class Tracker:
    def __init__(self, folder, frame, box):
        described = json.loads((folder / "graphs.json").read_text())
        self.crop_size, self.context = described["settings"]["crop_size"], described["settings"]["context"]
        self.backbone, renew, self.search = (
            Graph(folder, described["graphs"][name]) for name in ("Backbone", "FCTHead.renew", "FCTHead.search")
        )
        self.centre, self.size = box[:2] + box[2:] / 2, box[2:]
        features, origin, zoom = self.look(frame)
        self.template = renew(*features, np.append(box[:2] - origin, box[2:]) * zoom, [1, 0])[:3]

    def look(self, frame):
        """The features of a square about the target, with its corner in the frame and its scale."""
        side = max(self.context * np.sqrt(self.size.prod()), 1.4 * self.size.max())
        origin, zoom = self.centre - side / 2, self.crop_size / side
        matrix = np.column_stack([zoom * np.eye(2), (0.5 - origin) * zoom - 0.5])
        crop = cv2.warpAffine(frame, matrix, (self.crop_size, self.crop_size), borderValue=(104, 116, 124))
        return self.backbone(crop[..., ::-1]), origin, zoom

    def update(self, frame):
        features, origin, zoom = self.look(frame)
        cells = self.search(*features, 0, *self.template)[0][0]
        window = np.hanning(len(cells[0]) + 1)[:-1]  # it favours a small step
        best = (cells[0] * (0.4 + 0.6 * np.outer(window, window))).argmax()
        start, end = cells[2:].reshape(4, -1)[:, best].reshape(2, 2) / zoom + origin
        self.centre, self.size = (start + end) / 2, self.size + SIZE_RATE * (np.maximum(end - start, 1) - self.size)
        return np.append(self.centre - self.size / 2, self.size)


if __name__ == "__main__":
    graphs, source, first_box = sys.argv[1:]
    video, box, tracker = cv2.VideoCapture(source), np.array(first_box.split(","), float), None
    while (frame := video.read()[1]) is not None:
        if tracker:
            box = tracker.update(frame)
        else:
            tracker = Tracker(Path(graphs), frame, box)
        print(",".join(f"{value:.1f}" for value in box))
