"""FCT's trained layers as the start of another head, which then learns in minutes what took FCT hours."""

from pathlib import Path
from typing import Self

from sotkit.core import weights
from sotkit.core.errors import WeightsError
from sotkit.features import architectures, networks
from sotkit.features.backbone import Levels
from sotkit.methods.fct.network import FCTHead


class FrozenFCT(FCTHead):
    def __init__(self, channels: Levels) -> None:
        super().__init__(channels)
        self.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)


def load_fct_layers(layers: FCTHead, backbone: Path) -> Path:
    """Fill `layers` from the FCT weights that were trained on a backbone. Returns their path."""
    if (path := weights.head_of(backbone, FCTHead.__name__)) is None:
        raise WeightsError(
            f"training starts from fct's head, and none lies beside {backbone}; "
            "use the backbone in a folder that `sotkit train backbone` or `sotkit train fct` has left"
        )
    layers.load_state_dict(networks.load_into(FCTHead(architectures.of(backbone).channels), path).state_dict())
    return path
