"""Writing a trained tracker as a folder that needs nothing from outside it."""

import shutil
from pathlib import Path
from typing import Any

from safetensors.torch import save

from sotkit.core import weights
from sotkit.core.files import replacing, sha256
from sotkit.core.registry import DEFINITION_FILE
from sotkit.core.tracker import HARDWARE_SETTINGS
from sotkit.training.recipe import Part


def export(tracker: Part, data: list[str], protocols: frozenset[str], provenance: dict[str, Any], out: Path) -> None:
    """Write the trained networks, a copy of each file that they stand on, the manifest and the definition.

    `protocols` are those that allow all of the `data`.
    """
    recipe, settings = tracker.recipe, tracker.settings
    values = settings.model_dump(exclude_unset=True, exclude=set(HARDWARE_SETTINGS))
    for key, parts in recipe.parts.items() if recipe else ():
        values[key] = [f"./{key}/{index}" for index in range(len(parts))]
        for part, folder in zip(parts, values[key], strict=True):
            export(part, data, protocols, provenance, out / folder)

    manifest = weights.Manifest()
    for key, source in sorted(dict(settings).items()):  # `backbone` comes before the heads that name it
        if not (isinstance(source, Path) or (recipe and key in recipe.networks)):
            continue
        values[key] = f"{key}.safetensors" if recipe and key in recipe.networks else f"{key}{source.suffix}"
        with replacing(out / values[key]) as scratch:
            if recipe and key in recipe.networks:
                network, backbone = recipe.networks[key], manifest.files.get("backbone.safetensors")
                scratch.write_bytes(
                    save({name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()})
                )
                sources = [weights.verify(path) for path in recipe.sources]
                inherited = [item for record in sources for item in record.trained_on]
                manifest.files[values[key]] = weights.Record(
                    sha256=sha256(scratch),
                    network=type(network).__name__,
                    backbone=backbone.sha256 if backbone else None,
                    trained_on=list(dict.fromkeys([*recipe.pretraining, *inherited, *data])),
                    protocols=sorted(protocols.intersection(*(record.protocols for record in sources))),
                    **provenance,
                )
            else:
                shutil.copyfile(source, scratch)
                if (source.parent / weights.MANIFEST).exists():  # another package's files need have none
                    manifest.files[values[key]] = weights.verify(source)
    manifest.write(out)
    if tracker.entry:
        tracker.entry.definition.model_copy(update={"settings": values}).write(out / DEFINITION_FILE)
