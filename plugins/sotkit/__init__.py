"""Trained single-object trackers for the standard harnesses."""

from sotkit.core.errors import InputError, WeightsError
from sotkit.core.frames import Frame
from sotkit.core.group import TrackerGroup
from sotkit.core.registry import create, list_trackers
from sotkit.core.settings import Settings
from sotkit.core.tracker import Tracker
from sotkit.tracking.expert import Estimate

__all__ = [
    "Estimate",
    "Frame",
    "InputError",
    "Settings",
    "Tracker",
    "TrackerGroup",
    "WeightsError",
    "create",
    "list_trackers",
]
