"""Writing a trained tracker as a folder that needs nothing from outside it."""

import shutil
from pathlib import Path
from typing import Any

from safetensors.torch import save

from sotkit.core import weights
from sotkit.core.files import replacing, sha256
from sotkit.core.registry import DEFINITION_FILE
from sotkit.core.settings import HARDWARE_SETTINGS
from sotkit.features.backbone import Backbone
from sotkit.features.networks import recorded_name
from sotkit.training.recipe import BACKBONE_FILE, Part
from sotkit.training.signals import HeldSignals

_STAGE = ".export"


class Export:
    """The trained networks, a copy of each file that they stand on, the manifest and the definition.

    Those files are read at once, since they may be replaced while training goes on.
    """

    def __init__(self, tracker: Part, data: list[str], protocols: frozenset[str]) -> None:
        """`protocols` are those that allow all of the `data`."""
        self._tracker, recipe, settings = tracker, tracker.recipe, dict(tracker.settings)
        self._trained = {key: recipe.networks[key] for key in settings if key in recipe.networks} if recipe else {}
        files = {key: path for key, path in settings.items() if isinstance(path, Path) and key not in self._trained}
        self._copies = {key: (key + path.suffix, path.read_bytes()) for key, path in files.items()}
        self._records = {  # another package's files need have none
            key + path.suffix: weights.verify(path)
            for key, path in files.items()
            if path.with_name(weights.MANIFEST).exists()
        }
        within = recipe.parts if recipe else tracker.parts
        self._parts = {key: [Export(part, data, protocols) for part in parts] for key, parts in within.items()}
        if recipe:
            sources = [weights.verify(path) for path in recipe.sources]
            inherited = [item for record in sources for item in record.trained_on]
            self._protocols = sorted(protocols.intersection(*(record.protocols for record in sources)))
            self._trained_on = list(dict.fromkeys([*recipe.pretraining, *inherited, *data]))

    def write(self, out: Path, provenance: dict[str, Any]) -> None:
        """The files in `out`, where no other command may work, are replaced only once all new ones are on the disk."""
        stage = out / _STAGE
        shutil.rmtree(stage, ignore_errors=True)
        try:
            self._fill(stage, out, provenance)
            files = [path.relative_to(stage) for path in stage.rglob("*") if path.is_file()]
            for file in files:
                (out / file).parent.mkdir(parents=True, exist_ok=True)
            with HeldSignals():
                for file in sorted(files, key=lambda file: file == Path(DEFINITION_FILE)):
                    (stage / file).replace(out / file)
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def _fill(self, folder: Path, home: Path, provenance: dict[str, Any], name: str | None = None) -> None:
        """`home` is where the files will lie in the end. An expert keeps its `name`, by which settings reach it."""
        values = self._tracker.settings.model_dump(exclude_unset=True, exclude=set(HARDWARE_SETTINGS))
        for key, parts in self._parts.items():
            values[key] = [f"./{key}/{index}" for index in range(len(parts))]
            for part, place in zip(parts, values[key], strict=True):
                own_name = part._tracker.entry.name if part._tracker.entry else None
                part._fill(folder / place, home / place, provenance, own_name)
        for key, (file, content) in self._copies.items():
            values[key] = file
            _write_bytes(folder / file, content)

        manifest = weights.Manifest(files=dict(self._records))
        for key, network in sorted(self._trained.items()):  # `backbone` comes before the heads that name it
            values[key], backbone = f"{key}.safetensors", manifest.files.get(BACKBONE_FILE)
            tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
            _write_bytes(folder / values[key], save(tensors))
            manifest.files[values[key]] = weights.Record(
                sha256=sha256(folder / values[key]),
                network=recorded_name(type(network)),
                architecture=network.architecture.name if isinstance(network, Backbone) else None,
                backbone=backbone.sha256 if backbone else None,
                trained_on=self._trained_on,
                protocols=self._protocols,
                **provenance,
            )
        manifest.write(folder)
        if entry := self._tracker.entry:
            entry.definition.model_copy(update={"name": name, "settings": values}).write(folder / DEFINITION_FILE, home)


def _write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)
