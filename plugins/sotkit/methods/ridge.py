"""A 3x3 convolution fitted by ridge regression: the classification layer that is learned per sequence."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sotkit.features.backbone import COARSE_STRIDE
from sotkit.features.labels import centre_labels
from sotkit.features.runtime import Runner

_ONE_SAMPLE_REGULARISATION = 0.15
_LABEL_SPREAD = 0.25


def patches(embedding: Tensor) -> Tensor:
    """Each cell's 3x3 neighbourhood as one row: (n, cells, 9 * channels)."""
    count, _, height, width = embedding.shape
    padded = F.pad(embedding.permute(0, 2, 3, 1) / 3, (0, 0, 1, 1, 1, 1))
    shifted = [padded[:, y : y + height, x : x + width] for y in range(3) for x in range(3)]
    return torch.cat(shifted, dim=-1).reshape(count, height * width, -1)


def respond(embedding: Tensor, weights: Tensor) -> Tensor:
    """The score maps, (n, h, w), under a filter each: (n, 9 * channels, 1)."""
    return (patches(embedding) @ weights).reshape(-1, *embedding.shape[2:])


def labels(boxes: Tensor, cells: int) -> Tensor:
    return centre_labels(boxes, cells, COARSE_STRIDE, _LABEL_SPREAD).flatten(1)


def weighted_problem(rows: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Give the few cells on the target more weight than the many of the background."""
    weights = 0.5 + wanted
    return rows * weights[..., None], wanted * weights


def fit(rows: Tensor, wanted: Tensor) -> Tensor:
    """One filter per sample, in closed form, so that training can shape the features for it."""
    rows, wanted = weighted_problem(rows, wanted)
    gram = rows @ rows.transpose(1, 2) + _ONE_SAMPLE_REGULARISATION * torch.eye(rows.shape[1], device=rows.device)
    return rows.transpose(1, 2) @ torch.linalg.solve(gram, wanted[..., None])


def solve(equations: Tensor, regularisation: float) -> Tensor:
    """The weights, (inputs, 1), for the normal equations [X'X | X'y], which are overwritten."""
    equations.diagonal().add_(regularisation)
    lower = torch.linalg.cholesky_ex(equations[:, :-1]).L
    halfway = torch.linalg.solve_triangular(lower, equations[:, -1:], upper=False)
    return torch.linalg.solve_triangular(lower.T, halfway, upper=True)  # `cholesky_solve` would wait for a GPU


class _Samples(nn.Module):
    def forward(self, embeddings: Tensor, boxes: Tensor) -> Tensor:
        """The online filter's least-squares problem [X | y] for targets at `boxes`: a row per cell."""
        rows, wanted = weighted_problem(patches(embeddings), labels(boxes, embeddings.shape[2]))
        return torch.cat([rows, wanted[..., None]], dim=2).flatten(0, 1)


SAMPLES: nn.Module = _Samples()  # `OnlineFilter` is given a runner of it


def _equations(samples: Runner[nn.Module], embeddings: Tensor, boxes: Tensor) -> Tensor:
    rows = torch.cat([samples(*one)[0] for one in zip(embeddings.split(1), boxes.split(1), strict=True)])
    return rows[:, :-1].T @ rows / len(embeddings)


class OnlineFilter:
    """Keeps the normal equations [X'X | X'y] of the first frame and a running mean of later ones: a fixed cost."""

    weights: Tensor  # for `respond`

    def __init__(
        self,
        samples: Runner[nn.Module],
        embeddings: Tensor,
        boxes: Tensor,
        rate: float,
        first_share: float,
        regularisation: float,
    ) -> None:
        self._rate, self._first_share, self._regularisation = rate, first_share, regularisation
        self._first = _equations(samples, embeddings, boxes)
        self._recent = self._first.clone()
        self._solve()

    def learn(self, samples: Runner[nn.Module], embedding: Tensor, box: Tensor) -> None:
        (rows,) = samples(embedding, box)
        self._recent.addmm_(rows[:, :-1].T, rows, beta=1 - self._rate, alpha=self._rate)
        self._solve()

    def believe(self, samples: Runner[nn.Module], embeddings: Tensor, boxes: Tensor, share: float) -> None:
        """Give these samples a share of the first frame's equations, and of the recent ones."""
        given = _equations(samples, embeddings, boxes)
        self._first, self._recent = self._first.lerp(given, share), self._recent.lerp(given, share)
        self._solve()

    def _solve(self) -> None:
        self.weights = solve(self._recent.lerp(self._first, self._first_share), self._regularisation)[None]
