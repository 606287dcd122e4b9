import pytest
import torch

from sotkit.training import optimizers


@pytest.mark.parametrize("has_bfloat16", [True, False])
def test_muon_takes_the_steps_of_pytorchs(monkeypatch, has_bfloat16):
    monkeypatch.setattr(optimizers, "has_bfloat16", lambda device: has_bfloat16)
    generator, shapes = torch.Generator().manual_seed(0), [(24, 40), (40, 24), (24, 40), (8, 8)]
    ours, theirs = ([torch.nn.Parameter(torch.ones(shape)) for shape in shapes] for _ in range(2))
    steppers = (
        optimizers.Muon(ours, rate=0.5, weight_decay=0.1),
        torch.optim.Muon(theirs, lr=0.5, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for own, other in zip(ours[:3], theirs, strict=False):  # the last has no gradient, and stays as it is
            own.grad = torch.randn(own.shape, generator=generator)
            other.grad = own.grad.clone()
        for stepper in steppers:
            stepper.step()
    torch.testing.assert_close(ours, theirs, atol=0.02, rtol=0)
    assert (ours[0] - 1).abs().mean() > 0.1
    torch.testing.assert_close(*(stepper.state_dict()["state"] for stepper in steppers))
