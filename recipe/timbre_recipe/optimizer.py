"""Muon: momentum whose matrices are orthogonalised before each update.

torch.optim.Muon takes no convolution kernels, and computes in bfloat16, which takes seconds a step on most CPUs.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import override

import torch
from torch import Tensor, nn

MOMENTUM, WEIGHT_DECAY = 0.95, 0.1
# The root mean square of an update, which lets Muon share AdamW's learning rate.
UPDATE_RMS = 0.2
NEWTON_SCHULZ_COEFFICIENTS, NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 5


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Bring the singular values of each matrix of [batch, rows, columns] close to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize_matrices(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if x.is_cuda else x
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Updates the parameters of one shape as one batch."""

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        groups = defaultdict(list)
        for parameter in parameters:
            groups[parameter.shape].append(parameter)
        super().__init__([{"params": group} for group in groups.values()], {"lr": 0})

    @override
    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            parameters = group["params"]
            gradients = torch.stack([parameter.grad for parameter in parameters]).flatten(2)
            state = self.state[parameters[0]]
            state["momentum"] = gradients.lerp(state.get("momentum", gradients), MOMENTUM)
            updates = orthogonalize_matrices(gradients.lerp(state["momentum"], MOMENTUM))
            step_size = group["lr"] * UPDATE_RMS * max(updates.shape[1:]) ** 0.5
            for parameter, update in zip(parameters, updates, strict=True):
                parameter.mul_(1 - group["lr"] * WEIGHT_DECAY).sub_(update.reshape(parameter.shape), alpha=step_size)


def build_optimizers(network: nn.Module) -> list[torch.optim.Optimizer]:
    """Return Muon for the matrices and kernels of network, and AdamW for its other parameters."""
    matrices = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    vectors = [parameter for parameter in network.parameters() if parameter.ndim == 1]
    return [Muon(matrices), torch.optim.AdamW(vectors, betas=(0.9, 0.98), weight_decay=0, fused=True)]
