"""GOT-10k: train/, val/ and test/, each with list.txt and a folder per sequence."""

import re
from collections.abc import Iterator
from functools import partial

from sotkit.data.layouts.folder import Folder, read_sequence
from sotkit.data.layouts.record import Layout, Listed, Submission

_NAME = re.compile(r"GOT-10k_(Train|Val|Test)_\d+")
_TEST_SEQUENCES = [f"GOT-10k_Test_{number:06d}" for number in range(1, 181)]


def _published_subset(name: str) -> str:
    return named[1].lower() if (named := _NAME.match(name)) else ""


def _list(folder: Folder) -> Iterator[Listed]:
    if not (files := folder.box_files("groundtruth")):
        return
    real = folder.path.resolve()  # a link may have another name
    published = _published_subset(real.name) or _published_subset(folder.name)
    split = real.parent.name if real.parent.name in ("train", "val", "test") else ""
    if published or folder.has("cover.label") or (split and (real.parent / "list.txt").exists()):
        labels = [folder.path / name for name in ("cover.label", "meta_info.ini") if folder.has(name)]
        yield Listed(
            folder.name,
            GOT10K,
            folder.path,
            folder.with_labels(files + labels),
            partial(read_sequence, folder.name, files),
            subset=published or split,
            protocol=GOT10K.name if published == "train" else "",
        )


GOT10K = Layout(
    "GOT-10k",
    _list,
    rule="got10k",
    usual_subsets=("val",),
    training_subsets=("train",),
    tested_by=lambda name: "GOT-10k" if _published_subset(name) in ("val", "test") else "",
    index_file="list.txt",
    submissions=(
        Submission(
            "GOT-10k", len(_TEST_SEQUENCES), _TEST_SEQUENCES, r"GOT-10k_.*", has_repetitions=True, has_protocol=True
        ),
    ),
)
