"""Which columns of a table hold the boxes, and in which convention."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sotkit.core import boxes
from sotkit.core.boxes import Floats

KNOWN_HEADERS = "x,y,w,h or x1,y1,x2,y2 or left,top,right,bottom or cx,cy,w,h"


def from_corners(values: Floats) -> Floats:
    return np.hstack([values[:, :2], values[:, 2:] - values[:, :2]])


def _from_centre(values: Floats) -> Floats:
    return boxes.from_centre(values[:, :2], values[:, 2:])


@dataclass(frozen=True)
class Columns:
    box: Sequence[int]
    frame: int | None = None
    target: int | None = None
    convert: Callable[[Floats], Floats] = np.asarray  # to x, y, w, h


def _pairs(text: str) -> list[list[str]]:
    return [pair.split(",") for pair in text.split()]


# Names for the two axes, without their spaces and punctuation. Where a header has several, the first counts.
_STARTS = _pairs(
    "x0,y0 x1,y1 xmin,ymin minx,miny left,top xtl,ytl tlx,tly xleft,ytop leftx,topy topleftx,toplefty "
    "xtopleft,ytopleft x,y xpos,ypos posx,posy"
)
_ENDS = _pairs(
    "x2,y2 xmax,ymax maxx,maxy right,bottom xbr,ybr brx,bry xright,ybottom rightx,bottomy "
    "bottomrightx,bottomrighty xbottomright,ybottomright x1,y1"
)
_CENTRES = _pairs("cx,cy xc,yc xcenter,ycenter xcentre,ycentre centerx,centery centrex,centrey")
_SIZES = _pairs("w,h width,height")
# Corners come first: beside them, a width and height may be the image's.
_CONVENTIONS = ((_STARTS, _ENDS, from_corners), (_STARTS, _SIZES, np.asarray), (_CENTRES, _SIZES, _from_centre))
_FRAME = re.compile(r"frame(id|idx|index|no|nr|num|number)?")
_TARGET = re.compile(r"target|(target|track|object|obj)?id")
_DECORATION = re.compile(r"[(\[](px|pixels?)[)\]]|[\W_]")
_AFFIXES = re.compile(r"^(bbox|bb|box|rect|gt)|(?<=[xywht12])(px|pixels?)$")


def named_columns(header: Sequence[str]) -> Columns | None:
    """None unless the header names one box."""
    names = [_AFFIXES.sub("", _DECORATION.sub("", cell.lower())) for cell in header]
    if "x3" in names:  # a polygon
        return None

    def first(pattern: re.Pattern[str]) -> int | None:
        return next((index for index, name in enumerate(names) if pattern.fullmatch(name)), None)

    for places, extents, convert in _CONVENTIONS:
        for wanted in (place + extent for place in places for extent in extents if place != extent):
            if all(names.count(name) == 1 for name in wanted):
                return Columns([names.index(name) for name in wanted], first(_FRAME), first(_TARGET), convert)
    return None


def are_mot_rows(rows: Sequence[Sequence[float]]) -> bool:
    """Whether these are frame, id, x, y, w, h, a confidence and two or three more."""
    return all(len(row) in (9, 10) and row[0].is_integer() and row[1].is_integer() and abs(row[6]) <= 1 for row in rows)


def unnamed_columns(table: Floats) -> Columns | None:
    """For a table of more than x, y, w, h that has no header: frame numbers before the boxes, or MOT's rows."""
    first = table[0, 0]
    if table.shape[1] == 5 and first in (0, 1) and np.array_equal(table[:, 0], first + np.arange(len(table))):
        return Columns(range(1, 5), frame=0)
    return Columns(range(2, 6), frame=0, target=1) if are_mot_rows(table.tolist()) else None
