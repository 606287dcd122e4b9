"""FCT's trained layers as the start of another head, which then learns in minutes what took FCT hours."""

from pathlib import Path
from typing import Self

from sotkit.core import weights
from sotkit.core.errors import WeightsError
from sotkit.features import networks
from sotkit.methods.fct.network import FCTHead


class FrozenFCT(FCTHead):
    def __init__(self) -> None:
        super().__init__()
        self.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)


def load_companion(head: FCTHead, backbone: Path) -> Path:
    """Fill `head` from the FCT weights that lie beside a backbone and were trained on it. Returns their path."""
    wanted = (FCTHead.__name__, weights.verify(backbone).sha256)
    for name, record in weights.Manifest.read(backbone.parent).files.items():
        if (record.network, record.backbone) == wanted:
            head.load_state_dict(networks.load_into(FCTHead(), backbone.with_name(name)).state_dict())
            return backbone.with_name(name)
    raise WeightsError(
        f"this head starts from fct's, and none lies beside {backbone}; "
        "use the backbone in a folder that `sotkit train backbone` or `sotkit train fct` has left"
    )
