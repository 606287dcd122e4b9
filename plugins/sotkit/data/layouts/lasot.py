"""LaSOT and its extension set: <class>/<class>-1/img/ beside groundtruth.txt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.layouts.attribute_files import published_attributes
from sotkit.data.layouts.folder import Folder, read_sequence
from sotkit.data.layouts.record import Layout, Listed, Submission
from sotkit.data.number_files import read_names

# Each class has 20 sequences. These four are for testing, and the rest for training.
_TEST_NUMBERS = """
airplane:1,9,13,15 basketball:1,6,7,11 bear:2,4,6,17 bicycle:2,7,9,18 bird:2,3,15,17 boat:3,4,12,17 book:3,10,11,19
bottle:1,12,14,18 bus:2,5,17,19 car:2,6,9,17 cat:1,3,18,20 cattle:2,7,12,13 chameleon:3,6,11,20 coin:3,6,7,18
crab:3,6,12,18 crocodile:3,4,10,14 cup:1,4,7,17 deer:4,8,10,14 dog:1,7,15,19 drone:2,7,13,15 electricfan:1,10,18,20
elephant:1,12,16,18 flag:2,3,5,9 fox:2,3,5,20 frog:3,4,9,20 gametarget:1,2,7,13 gecko:1,5,16,19 giraffe:2,10,13,15
goldfish:3,7,8,10 gorilla:4,6,9,13 guitar:3,8,10,16 hand:2,3,9,16 hat:1,2,5,18 helmet:5,11,13,19 hippo:1,7,9,20
horse:1,4,12,15 kangaroo:2,5,11,14 kite:4,6,10,15 leopard:1,7,16,20 licenseplate:6,12,13,15 lion:1,5,12,20
lizard:1,3,6,13 microphone:2,6,14,16 monkey:3,4,9,17 motorcycle:1,3,9,18 mouse:1,8,9,17 person:1,5,10,12
pig:2,10,13,18 pool:3,7,12,15 rabbit:10,13,17,19 racing:10,15,16,20 robot:1,5,8,19 rubicCube:1,6,14,19 sepia:6,8,13,16
shark:2,3,5,6 sheep:3,5,7,9 skateboard:3,8,16,19 spider:14,16,18,20 squirrel:8,11,13,19 surfboard:4,5,8,12
swing:10,14,17,20 tank:6,9,14,16 tiger:4,6,12,18 train:1,7,11,20 truck:3,6,7,16 turtle:5,8,9,16 umbrella:2,9,17,19
volleyball:1,13,18,19 yoyo:7,15,17,19 zebra:10,14,16,17
"""
# Each of these has 10 sequences, all for testing.
_EXTENSION_CLASSES = (
    *("atv", "badminton", "cosplay", "dancingshoe", "footbag", "frisbee", "jianzi", "lantern", "misc", "opossum"),
    *("paddle", "raccoon", "rhino", "skatingshoe", "wingsuit"),
)
_CLASSES = dict(entry.split(":") for entry in _TEST_NUMBERS.split())
TEST_SEQUENCES = [f"{kind}-{number}" for kind, numbers in _CLASSES.items() for number in numbers.split(",")]
_EXTENSION = [f"{kind}-{number}" for kind in _EXTENSION_CLASSES for number in range(1, 11)]
PUBLISHED_SUBSETS = (
    {f"{kind}-{number}": "train" for kind in _CLASSES for number in range(1, 21)}
    | dict.fromkeys(TEST_SEQUENCES, "test")
    | dict.fromkeys(_EXTENSION, "extension")
)
_FIRST_FRAME = {"monkey-17": 1}  # it has more frames than boxes


def _list(folder: Folder) -> Iterator[Listed]:
    if not (files := folder.box_files("groundtruth")):
        return
    real = folder.path.resolve()  # a link may have another name
    published = PUBLISHED_SUBSETS.get(real.name) or PUBLISHED_SUBSETS.get(folder.name, "")
    named = re.fullmatch(r"(.+)-\d+", folder.name)
    if folder.has("full_occlusion.txt") or (
        folder.has("img") and (published or (named and named[1] == real.parent.name))
    ):
        read = partial(_read, folder.name, files)
        yield Listed(folder.name, LASOT, folder.path, folder.with_labels(files), read, _subset(folder, published))


def _subset(folder: Folder, published: str) -> str:
    """A testing_set.txt chooses what is scored, but makes no training data of a published test sequence."""
    above = folder.path.absolute().parents[:2]
    chosen = next(filter(None, (read_names(path / "testing_set.txt") for path in above)), None)
    if chosen is None or published == "extension":
        return published
    if folder.name in chosen:
        return "test"
    return "unlisted" if published == "test" else "train"


def _read(name: str, candidates: Sequence[Path]) -> AnnotatedSequence:
    sequence = replace(read_sequence(name, candidates, _FIRST_FRAME.get(name)), ignores_extra_results=True)
    return sequence.with_attributes(published_attributes("lasot").get(name, {}))


LASOT = Layout(
    "LaSOT",
    _list,
    rule="lasot",
    usual_subsets=("test", "extension"),
    training_subsets=("train",),
    tested_by=lambda name: "LaSOT" if PUBLISHED_SUBSETS.get(name) in ("test", "extension") else "",
    submissions=(
        Submission("LaSOT's extension", len(_EXTENSION), _EXTENSION, "|".join(_EXTENSION), subset="extension"),
        Submission("LaSOT", len(TEST_SEQUENCES), TEST_SEQUENCES, r"[A-Za-z]+-\d+"),
    ),
)
