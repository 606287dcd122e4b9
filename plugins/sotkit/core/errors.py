"""The errors that sotkit raises on purpose."""

import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """Something that the caller supplied cannot be used. The message names the cause."""


class WeightsError(InputError):
    """Weights are missing, damaged, or made for another network or backbone."""


def explain(error: "ValidationError") -> str:
    """A failed validation in one line."""
    causes = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}".lstrip(": ") for item in error.errors())
    return textwrap.shorten("; ".join(causes), 500, placeholder=" ...")
