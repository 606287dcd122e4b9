"""A backbone as another package would register it."""

from dataclasses import replace

from torch import nn

from sotkit.features.backbone import Architecture, Backbone, Levels, Pretraining


class Tiny(Backbone):
    def __init__(self):
        super().__init__()
        self.detail = nn.Conv2d(3, 5, 5, stride=4, padding=2)
        self.fine = nn.Conv2d(5, 7, 3, stride=2, padding=1)
        self.coarse = nn.Conv2d(7, 9, 3, stride=2, padding=1)

    def with_detail(self, crops):
        detail = self.detail(crops.permute(0, 3, 1, 2).float() / 255 - 0.5).tanh()
        fine = self.fine(detail).tanh()
        return detail, fine, self.coarse(fine)


def set_biases(network):
    for layer in (network.detail, network.fine):
        nn.init.constant_(layer.bias, 0.25)


TINY = Architecture(
    name="tiny",
    network=Tiny,
    channels=Levels(5, 7, 9),
    strides=Levels(4, 8, 16),
    pretraining=Pretraining("a constant", set_biases),
    pretrained_layers=("detail", "fine"),
    costly_layers=("detail",),
)
MISCOUNTED = replace(TINY, name="miscounted", channels=Levels(5, 7, 10))
MISSPELT = replace(TINY, name="misspelt", costly_layers=("stem",))
