"""SAM 2.1's layers, regrouped into stateless steps of fixed shapes, which can be compiled."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sotkit.methods.sam2 import hub

_POINTER_SPAN = 15  # frames: the model takes a pointer's age as a share of this
_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


class Features(NamedTuple):
    fine: Tensor  # stride 4
    medium: Tensor
    coarse: Tensor  # stride 16


class Candidates(NamedTuple):
    logits: Tensor  # (n, size / 4, size / 4)
    quality: Tensor  # (n,): each mask's predicted overlap with the truth
    pointers: Tensor  # (n, 256): each mask's summary of the object
    presence: Tensor  # (1,): the logit of the target being visible


class Memory(NamedTuple):
    """What is kept of a frame."""

    features: Tensor  # (1, 64, size / 16, size / 16)
    pointer: Tensor  # (1, 256)


def _tokens(maps: Tensor) -> Tensor:
    """From (n, channels, h, w) to (n * h * w, 1, channels)."""
    return maps.permute(0, 2, 3, 1).flatten(0, 2)[:, None]


class Encoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.vision = model.vision_encoder
        self.to_fine, self.to_medium = model.mask_decoder.conv_s0, model.mask_decoder.conv_s1
        self.mean, self.deviation = nn.Buffer(torch.tensor(_MEAN)), nn.Buffer(torch.tensor(_DEVIATION))

    def forward(self, pixels: Tensor) -> Features:
        inputs = ((pixels.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)
        fine, medium, coarse = self.vision(inputs).fpn_hidden_states
        return Features(self.to_fine(fine), self.to_medium(medium), coarse)


class Reader(nn.Module):
    """Marks the target in the coarse features, from memories: the first frame's, then `recent` ones, latest first."""

    def __init__(self, model: Any, recent: int) -> None:
        from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

        super().__init__()
        self.attention = model.memory_attention
        grid = ((1, 1, *model.prompt_encoder.image_embedding_size), "cpu", torch.float32)
        self.places = nn.Buffer(_tokens(model.vision_encoder.neck.position_encoding(*grid)))
        ages = model.memory_temporal_positional_encoding[[-1, *range(recent)]].flatten(1)[..., None, None]
        pointer_ages = get_1d_sine_pe(torch.tensor([_POINTER_SPAN, *range(1, recent + 1)]) / _POINTER_SPAN, 256)
        pointer_places = model.temporal_positional_encoding_projection_layer(pointer_ages)
        pointer_places = pointer_places.repeat_interleave(model.hidden_dim // model.mem_dim, dim=0)[:, None]
        self.pointer_tokens = len(pointer_places)
        self.memory_places = nn.Buffer(
            torch.cat([_tokens(model.memory_encoder.position_encoding(*grid) + ages), pointer_places])
        )

    def forward(self, coarse: Tensor, memories: Tensor, pointers: Tensor) -> Tensor:
        memory = torch.cat([_tokens(memories), pointers.reshape(self.pointer_tokens, 1, -1)])
        tokens = self.attention(_tokens(coarse), memory, self.places, self.memory_places, self.pointer_tokens)
        return tokens[0].transpose(1, 2).reshape(coarse.shape)


class Decoder(nn.Module):
    """Candidate masks: from features that the reader has marked or, on the first frame, from a box."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.prompts, self.masks, self.to_pointer = model.prompt_encoder, model.mask_decoder, model.object_pointer_proj
        self.no_memory = model.no_memory_embedding
        self.places = nn.Buffer(model.get_image_wide_positional_embeddings())
        no_click, no_mask = self.prompts(torch.zeros(1, 1, 1, 2), torch.full((1, 1, 1), -1), None, None)
        self.no_click, self.no_mask = nn.Buffer(no_click), nn.Buffer(no_mask.contiguous())

    def forward(self, fine: Tensor, medium: Tensor, marked: Tensor) -> Candidates:
        return self._decode(Features(fine, medium, marked), self.no_click)

    def from_box(self, features: Features, corners: Tensor) -> Candidates:
        features = features._replace(coarse=features.coarse + self.no_memory.view(1, -1, 1, 1))
        clicks, _ = self.prompts(None, None, corners.view(1, 1, 4), None)
        one, several = (self._decode(features, clicks, several) for several in (False, True))
        return Candidates(*map(torch.cat, zip(one, several, strict=True)))

    def _decode(self, features: Features, clicks: Tensor, several: bool = True) -> Candidates:
        logits, quality, tokens, presence = self.masks(
            features.coarse, self.places, clicks, self.no_mask, several, features[:2]
        )
        return Candidates(logits[0, 0], quality[0, 0], self.to_pointer(tokens[0, 0]), presence[0, 0])


class Memoriser(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder = model.memory_encoder
        self.scale, self.bias = model.config.sigmoid_scale_for_mem_enc, model.config.sigmoid_bias_for_mem_enc

    def forward(self, coarse: Tensor, cover: Tensor) -> Tensor:
        """`cover` is a mask of the input's size, with values in 0..1."""
        return self.encoder(coarse, cover[None, None] * self.scale + self.bias)[0]


class Steps(nn.Module):
    def __init__(self, model: Any, recent: int) -> None:
        super().__init__()
        self.encoder, self.reader = Encoder(model), Reader(model, recent)
        self.decoder, self.memoriser = Decoder(model), Memoriser(model)


@lru_cache(maxsize=4)
def shared(folder: Path, digest: str, size: int, recent: int, device: torch.device) -> Steps:
    """The process's one frozen copy. With the `digest` in the key, a changed file is loaded anew."""
    return Steps(hub.load(folder, size), recent).to(device).eval()
