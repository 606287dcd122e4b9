"""The optional parts of an installation."""

from importlib.util import find_spec

from sotkit.core.errors import InputError

_MODULES = {
    "corruptions": ["imagecorruptions"],
    "dask": ["distributed"],
    "got10k": ["got10k"],
    "sam2": ["transformers"],
    "timm": ["timm"],
    "vot": ["vot", "trax"],
}


def require_extra(extra: str, purpose: str) -> None:
    """An InputError unless that extra of pyproject.toml is installed. Nothing is imported."""
    for module in _MODULES[extra]:
        if find_spec(module) is None:
            raise InputError(
                f'{purpose} needs the package {module}; in the sotkit folder, run: pip install ".[{extra}]"'
            )
