"""Anti-UAV's box files, which are JSON: labels under `gt_rect` and `exist`, and results under `res`."""

from math import nan
from pathlib import Path

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from sotkit.core.boxes import Floats
from sotkit.core.errors import InputError
from sotkit.core.files import read_text


class _Content(BaseModel):
    rows: list[list[float]] = Field(validation_alias=AliasChoices("gt_rect", "res"))
    exist: list[bool] | None = None


def holds_json(path: Path) -> bool:
    """Its toolkit also writes JSON to .txt files. A pipe can be read only once, so it is not looked into."""
    return path.suffix.lower() == ".json" or (path.is_file() and read_text(path).lstrip().startswith("{"))


def read_json_boxes(path: Path) -> Floats:
    """NaN where the target is said to be absent, and zeros where it is said to exist but has no box."""
    try:
        content = _Content.model_validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"][:2])
        raise InputError(f"{path} is not a JSON file of boxes as Anti-UAV's are: {place}{first['msg']}") from None
    rows = content.rows
    exist = [len(row) == 4 for row in rows] if content.exist is None else content.exist
    if len(exist) != len(rows):
        raise InputError(f"{path} has {len(rows)} boxes for {len(exist)} flags under 'exist'")
    table = np.zeros((len(rows), 4))
    for index, row in enumerate(rows):
        if len(row) == 4:
            table[index] = row
        elif any(row):  # [] and [0] stand for no box
            raise InputError(f"{path}, frame {index + 1}: expected x,y,w,h, found {len(row)} numbers")
    return np.where(np.array(exist, np.bool_)[:, None], table, nan)
