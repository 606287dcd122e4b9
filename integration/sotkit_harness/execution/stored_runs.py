"""Runs on disk: each is stored as it finishes, and reused only for the same tracker on the same frames."""

import json
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

from sotkit import InputError
from sotkit.core.files import read_text, replacing, sha256, stamp, write_text
from sotkit.core.frame_files import list_visible
from sotkit.data.annotations import format_boxes, read_boxes
from sotkit_harness.execution.passes import Pass
from sotkit_harness.execution.running import Run

RECORD_FORMAT = 1
RECORDS, EARLIER = ".records", ".earlier"


def check_folder(folder: Path) -> None:
    """A tracker's folder must be new, empty, or one that sotkit has stored runs in."""
    if folder.exists() and not (folder / RECORDS).is_dir() and (folder.is_file() or list_visible(folder)):
        raise InputError(
            f"the results would overwrite or join files in {folder} that are not sotkit's results; "
            "choose another --out, or move that folder"
        )


class StoredRuns:
    """The boxes of one pass in trackers' folders. A record beside them says what made them."""

    def __init__(self, course: Pass) -> None:
        self._course = course
        self._input = stamp(course.files, course.truth[0].tobytes() + str(len(course.order)).encode())

    def boxes_file(self, folder: Path) -> Path:
        return folder / f"{self._course.name}.txt"

    def record_file(self, folder: Path) -> Path:
        return folder / RECORDS / f"{self._course.name}.json"

    def _origin(self, folder: Path, tracker: str) -> dict[str, object]:
        boxes = sha256(self.boxes_file(folder))
        return {"format": RECORD_FORMAT, "tracker": tracker, "input": self._input, "boxes": boxes}

    def save(self, folder: Path, tracker: str, run: Run) -> None:
        check_folder(folder)
        if self.boxes_file(folder).resolve() == self._course.sequence.source.resolve():
            raise InputError(f"the results would overwrite {self._course.sequence.source}; choose another --out")
        (folder / RECORDS).mkdir(parents=True, exist_ok=True)
        if self.boxes_file(folder).exists():
            self._keep_earlier(folder)
        write_text(self.boxes_file(folder), format_boxes(run.boxes))
        self.save_record(folder, tracker, run)

    def save_record(self, folder: Path, tracker: str, run: Run) -> None:
        series = {"seconds": run.seconds.tolist(), "scores": run.scores.tolist(), "lost": run.lost.tolist()}
        facts = {"crowded": run.crowded, "modules": run.modules}
        write_text(self.record_file(folder), json.dumps(self._origin(folder, tracker) | facts | series))

    def _keep_earlier(self, folder: Path) -> None:
        places = (folder / EARLIER / str(number) for number in count(1))
        place = next(place for place in places if not self.boxes_file(place).exists())
        for file in (self.record_file, self.boxes_file):
            if file(folder).exists():
                with replacing(file(place)) as scratch:
                    shutil.copyfile(file(folder), scratch)

    def load(self, folder: Path, tracker: str) -> Run | None:
        """The run that the tracker with this digest made."""
        with suppress(OSError, ValueError, LookupError, TypeError):  # none yet, or damaged
            record = json.loads(read_text(self.record_file(folder)))
            if all(record[key] == value for key, value in self._origin(folder, tracker).items()):
                seconds, scores, lost = (np.array(record[key], float) for key in ("seconds", "scores", "lost"))
                run = Run(self._course.truth, read_boxes(self.boxes_file(folder)), seconds, scores, lost > 0)
                run.start, run.crowded = self._course.start, bool(record.get("crowded"))
                run.modules = dict(record.get("modules", {}))
                return run
        return None

    def reusable(self, folder: Path, tracker: str) -> Run | None:
        """The same, if the tracker would still make it."""
        run = self.load(folder, tracker)
        with suppress(OSError):
            if run and all(sha256(Path(file)) == digest for file, digest in run.modules.items()):
                return run
        return None
