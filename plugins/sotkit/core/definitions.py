"""Definition files."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from sotkit.core import references
from sotkit.core.errors import InputError, explain
from sotkit.core.files import write_text
from sotkit.core.strict_yaml import read_yaml


class Definition(BaseModel, frozen=True, extra="forbid", validate_by_name=True, coerce_numbers_to_str=True):
    format: Literal[1]
    name: str | None = Field(default=None, min_length=1)
    extends: str | None = Field(default=None, min_length=1)
    tracker_class: str = Field("", validation_alias="class", serialization_alias="class")
    recipe: str | None = None
    summary: str = ""
    settings: dict[str, Any] = {}

    @field_validator("name")
    @classmethod
    def _can_name_a_folder(cls, name: str) -> str:
        name = unicodedata.normalize("NFKC", name)  # for accents and spaces as they are pasted
        if name != name.strip(" .") or not re.fullmatch(r"[\w +.()-]+", name):
            raise ValueError("it takes letters, digits and _-+(), with spaces or dots between them")
        return name

    @model_validator(mode="after")
    def _has_a_class(self) -> Self:
        if not (self.tracker_class or self.extends):
            raise ValueError("it needs `class` or `extends`")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        if not isinstance(content := read_yaml(path), dict):
            problem = "is empty" if content is None else "has no keys"
            raise InputError(f"{path} {problem}; it needs `format`, and `class` or `extends`")
        if content.get("format") == "1":
            content["format"] = 1
        try:
            return cls.model_validate({key: value for key, value in content.items() if value is not None})
        except ValidationError as error:
            raise InputError(f"{path} is not a tracker definition that this release reads: {explain(error)}") from None

    def write(self, path: Path, home: Path | None = None) -> None:
        """Python files are named relative to `home`, where the definition will lie, so that a project can be moved."""
        content = self.model_dump(mode="json", by_alias=True, exclude_none=True)
        for key in ("class", "recipe"):
            if (
                home
                and (parts := references.split_file(content.get(key, "")))
                and parts[0].drive == home.resolve().drive
            ):
                content[key] = f"{Path(os.path.relpath(parts[0], home.resolve())).as_posix()}:{parts[1]}"
        write_text(path, yaml.safe_dump(content, sort_keys=False))
