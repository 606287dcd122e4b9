"""Backbones from timm: any of its models with feature maps, under a small neck."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.modules.batchnorm import _BatchNorm

from sotkit.core.errors import InputError
from sotkit.features.backbone import (
    COARSE_STRIDE,
    PROBE_SIDE,
    STRIDES,
    TIMM_PREFIX,
    Architecture,
    Backbone,
    Levels,
    Pretraining,
)
from sotkit.features.hub import hub_folder
from sotkit.features.layers import MixBlock, project, upsample

_CHANNELS = Levels(32, 64, 128)  # of the neck, so a head costs the same on every model
_TOKEN_SIDE = 224  # at which a plain transformer sees each crop; all usual patch sizes divide it


class TimmBackbone(Backbone):
    mean: Tensor
    deviation: Tensor

    def __init__(self, model: str, is_pretrained: bool) -> None:
        super().__init__()
        self._model, self._is_pretrained = model, is_pretrained
        whole = _create(model)
        config, reductions = whole.pretrained_cfg, [level["reduction"] for level in whole.feature_info.info]
        chosen = choose_levels(reductions)
        self._options: dict[str, Any] = {"out_indices": sorted(set(chosen))}
        self._places = [self._options["out_indices"].index(level) for level in chosen]
        self._input_size = _input_size(config, reductions)
        if config.get("fixed_input_size"):
            self._options["img_size"] = self._input_size

        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(1, 3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(config["std"]).view(1, 3, 1, 1))
        self.body = _create(model, **self._options)
        for module in self.body.modules():
            if is_pretrained and isinstance(module, _BatchNorm):
                module.track_running_stats = False  # so that nothing resets them; in eval mode they are still used
        widths = [self.body.feature_info.channels()[place] for place in self._places]
        self.lateral = nn.ModuleList(map(project, widths, _CHANNELS))
        self.top_down = project(_CHANNELS.coarse, _CHANNELS.fine)
        self.fuse = MixBlock(_CHANNELS.fine)
        self.train()

    def train(self, mode: bool = True) -> Self:
        """A pretrained body keeps its statistics, which a few crops of one size would spoil."""
        super().train(mode)
        self.body.train(mode and not self._is_pretrained)
        return self

    def with_detail(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        detail, fine, coarse = (
            _resized(lateral(x), (crops.shape[1] // stride, crops.shape[2] // stride))
            for x, lateral, stride in zip(self._body_maps(crops), self.lateral, STRIDES, strict=True)
        )
        return detail, self.fuse(fine + upsample(self.top_down(coarse))), coarse

    def _body_maps(self, crops: Tensor) -> list[Tensor]:
        x = (crops.permute(0, 3, 1, 2).float() - self.mean) / self.deviation
        maps = self.body(_resized(x, self._input_size) if self._input_size else x)
        if getattr(self.body, "output_fmt", None) == "NHWC":
            maps = [x.permute(0, 3, 1, 2) for x in maps]
        return [maps[place] for place in self._places]

    def freeze_costly_layers(self) -> None:
        """Those on the way to the earliest map, if they are pretrained."""
        if parameters := [p for p in self.pretrained_parameters() if p.requires_grad]:
            earliest = self._body_maps(torch.zeros((1, PROBE_SIDE, PROBE_SIDE, 3), dtype=torch.uint8))[0]
            gradients = torch.autograd.grad(earliest.sum(), parameters, allow_unused=True)
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.requires_grad_(gradient is None)

    def load_pretrained(self) -> None:
        """The file is fetched as sotkit's others are, and timm fits it to the model."""
        config = timm.get_pretrained_cfg(self._model)
        file = config.hf_hub_filename or "model.safetensors"
        source = {
            "file": str(hub_folder(config.hf_hub_id, file) / file),
            "custom_load": bool(config.hf_hub_filename and config.custom_load),
        }
        trained = _create(self._model, pretrained=True, pretrained_cfg_overlay=source, **self._options)
        self.body.load_state_dict(trained.state_dict())


def choose_levels(reductions: Sequence[int]) -> list[int]:
    """The indices of three of a model's maps: the deepest near each stride, or evenly spaced ones if all have one."""
    usable = [index for index, step in enumerate(reductions) if step <= max(COARSE_STRIDE, min(reductions))]
    if len({reductions[index] for index in usable}) == 1:
        return [usable[math.ceil(len(usable) * third / 3) - 1] for third in (1, 2, 3)]
    return [min(reversed(usable), key=lambda index: abs(math.log(reductions[index] / stride))) for stride in STRIDES]


def _input_size(config: Mapping[str, Any], reductions: Sequence[int]) -> tuple[int, ...] | None:
    """What each crop is resized to, for a model that does not take all sizes."""
    if len(set(reductions)) == 1 and _TOKEN_SIDE % reductions[0] == 0:
        return _TOKEN_SIDE, _TOKEN_SIDE
    takes_all = not config.get("fixed_input_size") and max(config.get("min_input_size") or [0]) <= PROBE_SIDE
    return None if takes_all else tuple(config["input_size"][1:])


def _resized(x: Tensor, size: tuple[int, ...]) -> Tensor:
    return x if x.shape[2:] == size else F.interpolate(x, size, mode="bilinear")


def _create(model: str, **options: Any) -> Any:
    try:
        return timm.create_model(model, features_only=True, exportable=True, **options)
    except Exception as error:  # each family of models refuses in a way of its own
        raise InputError(
            f"timm cannot build {model} with feature maps: {' '.join(str(error).split())[:200]}"
        ) from error


@cache
def architecture(model: str) -> Architecture:
    """Its name includes the tag of the weights, since timm's default may change."""
    if not timm.is_model(model):
        raise InputError(f"timm has no model {model!r}; timm.list_models() gives their names")
    try:
        config = timm.get_pretrained_cfg(model)
    except RuntimeError:
        tagged = ", ".join(timm.list_pretrained(f"{model.partition('.')[0]}.*")) or "none"
        raise InputError(f"timm has no weights {model!r}; for that model it has {tagged}") from None
    if config and config.tag and "." not in model:
        return architecture(f"{model}.{config.tag}")
    source = config and config.hf_hub_id
    return Architecture(
        name=TIMM_PREFIX + model,
        network=partial(TimmBackbone, model, bool(source)),
        channels=_CHANNELS,
        strides=STRIDES,
        pretraining=Pretraining(f"the training data of {source}", TimmBackbone.load_pretrained) if source else None,
        pretrained_layers=("body",) if source else (),
    )
