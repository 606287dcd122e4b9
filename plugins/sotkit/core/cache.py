"""Where sotkit keeps what it can do without."""

import os
from pathlib import Path

import platformdirs

CACHE_VARIABLE = "SOTKIT_CACHE"


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_path("sotkit"))
