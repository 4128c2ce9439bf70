import torch

from cardhall.train.soap import Soap


def test_it_fits_correlated_inputs_far_sooner_than_adam():
    generator = torch.Generator().manual_seed(0)
    inputs, mixing, truth = (
        torch.randn(shape, generator=generator) for shape in ((200, 12), (12, 12), (12, 5))
    )
    inputs = inputs * torch.logspace(0, -2, 12) @ mixing

    def error_after(optimizer_of):
        weights = torch.zeros_like(truth, requires_grad=True)
        optimizer = optimizer_of([weights])
        for step in range(300):
            optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 300)
            optimizer.zero_grad()
            error = (inputs @ (weights - truth)).square().mean()
            error.backward()
            optimizer.step()
        return error.item()

    soap = error_after(lambda weights: Soap(weights, 0.9))
    assert soap < error_after(torch.optim.Adam) / 10
