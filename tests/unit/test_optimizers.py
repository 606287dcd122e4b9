import torch

from sotkit.training import optimizers


def test_muon_takes_the_same_step_without_bfloat16(monkeypatch):
    gradient, steps = torch.randn(24, 40, generator=torch.Generator().manual_seed(0)), {}
    for flag in (True, False):
        monkeypatch.setattr(optimizers, "has_bfloat16", lambda device, flag=flag: flag)
        matrix = torch.nn.Parameter(torch.zeros(24, 40))
        matrix.grad = gradient.clone()
        optimizers.Muon([matrix], lr=1).step()
        steps[flag] = matrix.detach()
    assert torch.equal(steps[True], steps[True].bfloat16().float())
    assert not torch.equal(steps[False], steps[False].bfloat16().float())
    torch.testing.assert_close(steps[True], steps[False], atol=0.02, rtol=0)
