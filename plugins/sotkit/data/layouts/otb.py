"""OTB and DTB70, and users' folders like theirs: img/ beside groundtruth_rect.txt."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.layouts.attribute_files import published_attributes
from sotkit.data.layouts.folder import Folder, folder_name, read_sequence
from sotkit.data.layouts.record import Layout, Listed
from sotkit.data.regions import holds_shapes

# The sequences of which only a part is annotated, with the first frame of that part.
_FIRST_FRAME = {"David": 300, "Football1": 1, "Freeman3": 1, "Freeman4": 1, "Diving": 1}
# pysot wants a link to these folders, or a copy of them, for each target.
_FOLDER_OF_ONE_TARGET = re.compile(r"(Jogging|Skating2|Human4)[-_.]([12])")
_OTB_NAMES = re.compile(
    r"Basketball|Biker|Bird[12]|Blur(Body|Car[1-4]|Face|Owl)|Board|Bolt2?|Box|Boy|Car([124]|24|Dark|Scale)|ClifBar|Coke"
    r"|Couple|Coupon|Crossing|Crowds|Dancer2?|David[23]?|Deer|Diving|Dog1?|Doll|DragonBaby|Dudek|FaceOcc[12]|Fish"
    r"|FleetFace|Football1?|Freeman[134]|Girl2?|Gym|Human[2-9]|Ironman|Jump(ing)?|KiteSurf|Lemming|Liquor|Man|Matrix"
    r"|Mhyang|MotorRolling|MountainBike|Panda|RedTeam|Rubik|Shaking|Singer[12]|Skater2?|Skating1|Skiing|Soccer|Subway"
    r"|Surfer|Suv|Sylvester|Tiger[12]|Toy|Trans|Trellis|Twinnings|Vase|Walking2?|Woman"
    r"|(Jogging|Skating2|Human4)([-_.][12])?"
)
_DTB70_NAMES = re.compile(
    r"Animal[1-4]|BMX[2-5]|Car[568]|ChasingDrones|Girl1|Gull[12]|Horse[12]|Kiting|ManRunning[12]|Motor[12]"
    r"|MountainBike[156]|Paragliding[35]|RaceCar1?|RcCar[3-9]|Sheep[12]|SkateBoarding4|Skiing[12]|SnowBoarding[246]"
    r"|Soccer[12]|SpeedCar[24]|StreetBasketball[1-3]|SUP[245]|Surfing(0[346]|1[02])|Vaulting|Wakeboarding[12]|Yacht[24]"
    r"|Zebra"
)


def _list(folder: Folder) -> Iterator[Listed]:
    if not (files := folder.box_files("groundtruth_rect.*")):
        return
    targets, same_as = _targets(folder) or {"": files}, ""
    if named := _FOLDER_OF_ONE_TARGET.fullmatch(folder.name):
        same_as = named[1] if named[1] == "Human4" else f"{named[1]}.{named[2]}"
        if own := targets.get(f".{named[2]}"):
            targets = {"": own}
    others = folder.box_files("groundtruth")
    for suffix, candidates in targets.items():
        name = folder.name + suffix if len(targets) > 1 else folder.name
        read = partial(_read, name, candidates, others if len(targets) == 1 else [])
        yield Listed(name, OTB, folder.path, folder.with_labels(files + others), read, same_as=same_as)


def _targets(folder: Folder) -> dict[str, list[Path]]:
    """The candidates for each target's annotation, by its suffix. One of several files may be empty."""
    plain, numbered = folder.box_files("groundtruth_rect"), defaultdict(list)
    for path in folder.box_files(r"groundtruth_rect\.\d+"):
        if content := path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip():
            numbered[Path(path.stem).suffix].append(path)
            plain = [other for other in plain if other.read_bytes().strip() != content]
    if plain:  # beside numbered files it is one of their rivals, unless it repeats one
        return {"": plain + [path for paths in numbered.values() for path in paths]}
    return numbered


def _read(name: str, candidates: Sequence[Path], others: Sequence[Path]) -> AnnotatedSequence:
    """A groundtruth.txt among the `others` may hold the true shapes. Rectangles in it must be the same ones."""
    shapes = next(filter(holds_shapes, others), None)
    rivals = [path for path in others if path != shapes]
    sequence = replace(read_sequence(name, [*candidates, *rivals], _FIRST_FRAME.get(name)), shapes=shapes)
    return sequence.with_attributes(_attributes(sequence.source.parent))


def _attributes(folder: Path) -> dict[str, bool]:
    """OTB's, if most sequences beside this one are OTB's too. DTB70 and users also have a Car2 or a Dog."""
    if not _OTB_NAMES.fullmatch(name := folder_name(folder)):
        return {}
    beside = [path.parent.name for path in folder.resolve().parent.glob("*/img")]
    if 2 * sum(_OTB_NAMES.fullmatch(other) is not None for other in beside) <= len(beside):
        return {}
    return published_attributes("otb")[named[1] if (named := _FOLDER_OF_ONE_TARGET.fullmatch(name)) else name]


def _tested_by(name: str) -> str:
    if _OTB_NAMES.fullmatch(name):
        return "OTB"
    return "DTB70" if _DTB70_NAMES.fullmatch(name) else ""


OTB = Layout("OTB", _list, tested_by=_tested_by)
