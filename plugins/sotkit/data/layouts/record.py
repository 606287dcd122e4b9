"""What a data set layout says about itself."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.layouts.folder import Folder


@dataclass(frozen=True)
class Submission:
    """A test set, and the archive that its leaderboard or toolkit takes."""

    name: str
    size: int
    sequences: Sequence[str] = ()  # where they are known without the data set
    name_pattern: str = ""  # tells its archives from others
    subset: str = "test"
    has_repetitions: bool = False  # SEQUENCE/SEQUENCE_001.txt and so on, with times, in place of SEQUENCE.txt
    has_protocol: bool = False  # only weights that record its name among their protocols may enter
    matches_parts_of_names: bool = False  # its server finds a sequence's file by a substring


@dataclass(frozen=True)
class Layout:
    name: str
    list_folder: Callable[[Folder], Iterable["Listed"]]  # the sequences that one folder holds in this layout
    rule: str = "otb"  # the key of its scoring rule
    usual_subsets: tuple[str, ...] = ()  # the first of them that is present is scored
    training_subsets: tuple[str, ...] = ()  # where there are any, its other subsets are never trained on
    is_test_only: bool = False  # it is published for testing, and users hardly keep their own footage this way
    # The benchmark that tests on a sequence of this name, or "". Such a sequence may lie in any layout.
    tested_by: Callable[[str], str] = lambda name: ""
    index_file: str = ""  # beside the sequences' folders, it names those that count
    submissions: tuple[Submission, ...] = ()


@dataclass(frozen=True)
class Listed:
    """A sequence that is not read yet, so that a fault in it stays its own."""

    name: str
    layout: Layout
    place: Path  # its video, or the folder in or just below which its frames lie
    files: Sequence[Path]  # its annotations, and the files that could be taken for them
    read: Callable[[], AnnotatedSequence]
    subset: str = ""
    same_as: str = ""  # a sequence that it repeats, if that is listed too
    protocol: str = ""  # the benchmark that allows training on nothing but such sequences
