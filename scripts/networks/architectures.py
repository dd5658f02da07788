"""The architectures of WeSpeaker's ResNet34 and ECAPA-TDNN (512) and 3D-Speaker's ERes2Net (base), for random weights.

Each takes filterbanks [batch, frames, 80], and uses the same tensor operations as the published network.
"""

import torch
from torch import Tensor, nn

BAND_COUNT = 80


def build_conv2d(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


def build_shortcut(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Identity() if (inputs, stride) == (outputs, 1) else build_conv2d(inputs, outputs, 1, stride)


def pool_statistics(x: Tensor) -> Tensor:
    return torch.cat((x.mean(dim=-1).flatten(1), torch.sqrt(torch.var(x, dim=-1) + 1e-7).flatten(1)), 1)


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            build_conv2d(inputs, outputs, 3, stride), nn.ReLU(), build_conv2d(outputs, outputs, 3)
        )
        self.shortcut = build_shortcut(inputs, outputs, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))


class ResNet34(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers, inputs = nn.Sequential(build_conv2d(1, 32, 3), nn.ReLU()), 32
        for stage, block_count in enumerate((3, 4, 6, 3)):
            for index in range(block_count):
                self.layers.append(BasicBlock(inputs, 32 << stage, 2 if stage and not index else 1))
                inputs = 32 << stage
        self.projection = nn.Linear(2 * inputs * BAND_COUNT // 8, 256)

    def forward(self, x: Tensor) -> Tensor:
        return self.projection(pool_statistics(self.layers(x.permute(0, 2, 1).unsqueeze(1))))


def build_conv1d(inputs: int, outputs: int, size: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv1d(inputs, outputs, size, padding=size // 2 * dilation, dilation=dilation)
    return nn.Sequential(convolution, nn.ReLU(), nn.BatchNorm1d(outputs))


class SqueezeExcitationBlock(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.width = channels // 8
        self.first, self.last = build_conv1d(channels, channels), build_conv1d(channels, channels)
        self.branches = nn.ModuleList(build_conv1d(self.width, self.width, 3, dilation) for _ in range(7))
        self.gate = nn.Sequential(nn.Linear(channels, 128), nn.ReLU(), nn.Linear(128, channels), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        parts, outputs = torch.split(self.first(x), self.width, 1), []
        for index, branch in enumerate(self.branches):
            outputs.append(branch(outputs[-1] + parts[index] if index else parts[0]))
        y = self.last(torch.cat([*outputs, parts[-1]], 1))
        return x + y * self.gate(y.mean(dim=2)).unsqueeze(2)


class Ecapa512(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = build_conv1d(BAND_COUNT, 512, 5)
        self.blocks = nn.ModuleList(SqueezeExcitationBlock(512, dilation) for dilation in (2, 3, 4))
        self.aggregation = nn.Conv1d(1536, 1536, 1)
        self.attention = nn.Sequential(nn.Conv1d(3 * 1536, 128, 1), nn.Tanh(), nn.Conv1d(128, 1536, 1), nn.Softmax(2))
        self.projection = nn.Sequential(nn.BatchNorm1d(3072), nn.Linear(3072, 192))

    def forward(self, x: Tensor) -> Tensor:
        outputs = [self.first(x.permute(0, 2, 1))]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        x = torch.relu(self.aggregation(torch.cat(outputs[1:], 1)))
        context = (x.mean(dim=-1, keepdim=True), torch.sqrt(torch.var(x, dim=-1, keepdim=True) + 1e-7))
        weights = self.attention(torch.cat((x, *(statistic.expand_as(x) for statistic in context)), 1))
        mean = torch.sum(weights * x, dim=2)
        variance = torch.sum(weights * x**2, dim=2) - mean**2
        return self.projection(torch.cat((mean, torch.sqrt(variance.clamp(min=1e-7))), 1))


class AttentionalFusion(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.attention = nn.Sequential(
            nn.Conv2d(2 * channels, channels // 4, 1),
            nn.BatchNorm2d(channels // 4),
            nn.SiLU(),
            nn.Conv2d(channels // 4, channels, 1),
            nn.BatchNorm2d(channels),
        )

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        weights = 1.0 + torch.tanh(self.attention(torch.cat((x, y), 1)))
        return x * weights + y * (2.0 - weights)


class Res2Block(nn.Module):
    def __init__(self, inputs: int, planes: int, stride: int, *, attentional: bool) -> None:
        super().__init__()
        self.width, self.clamp = planes // 2, nn.Hardtanh(0, 20)
        self.first, self.last = build_conv2d(inputs, planes, 1, stride), build_conv2d(planes, 2 * planes, 1)
        self.branches = nn.ModuleList(build_conv2d(self.width, self.width, 3) for _ in range(2))
        self.fuse = AttentionalFusion(self.width) if attentional else torch.add
        self.shortcut = build_shortcut(inputs, 2 * planes, stride)

    def forward(self, x: Tensor) -> Tensor:
        parts = torch.split(self.clamp(self.first(x)), self.width, 1)
        first = self.clamp(self.branches[0](parts[0]))
        second = self.clamp(self.branches[1](self.fuse(first, parts[1])))
        return self.clamp(self.last(torch.cat((first, second), 1)) + self.shortcut(x))


class ERes2Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.stages, inputs = build_conv2d(1, 32, 3), nn.ModuleList(), 32
        for stage, block_count in enumerate((3, 4, 6, 3)):
            self.stages.append(nn.Sequential())
            for index in range(block_count):
                stride = 2 if stage and not index else 1
                self.stages[-1].append(Res2Block(inputs, 32 << stage, stride, attentional=stage >= 2))
                inputs = 64 << stage
        self.downsamplers = nn.ModuleList(nn.Conv2d(64 << i, 128 << i, 3, 2, 1, bias=False) for i in range(3))
        self.fusions = nn.ModuleList(AttentionalFusion(128 << i) for i in range(3))
        self.projection = nn.Linear(2 * inputs * BAND_COUNT // 8, 192)

    def forward(self, x: Tensor) -> Tensor:
        fused = x = self.stages[0](torch.relu(self.first(x.permute(0, 2, 1).unsqueeze(1))))
        for stage, downsampler, fusion in zip(self.stages[1:], self.downsamplers, self.fusions, strict=True):
            x = stage(x)
            fused = fusion(x, downsampler(fused))
        return self.projection(pool_statistics(fused))


def randomize_normalization(network: nn.Module) -> nn.Module:
    """Gives every batch normalisation random gains and the statistics of its input, as training would."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.momentum = None
            nn.init.uniform_(module.weight, 0.3, 1.0)
            nn.init.normal_(module.bias, 0.1, 0.2)
    with torch.no_grad():
        network.train()(torch.randn(4, 48, BAND_COUNT) * torch.tensor([1.5, 2, 2.5, 3]).view(4, 1, 1))
    return network.eval()
