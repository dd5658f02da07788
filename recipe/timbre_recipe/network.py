"""The speaker network and the speech detector. Every layer before pooling is local in time."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .features import BAND_COUNT

EMBEDDING_SIZE = 192

type Pair = tuple[int, int]  # (bands, frames)


@dataclass(frozen=True)
class Architecture:
    """stages has (channels, blocks, stride) for the 2-D part. width and dilations describe the 1-D part."""

    stages: tuple[tuple[int, int, Pair], ...]
    width: int
    dilations: tuple[int, ...]


ARCHITECTURES = {
    "tiny": Architecture(((16, 1, (2, 1)), (32, 1, (2, 2))), 128, (1, 2)),
    "small": Architecture(((32, 1, (1, 1)), (64, 2, (2, 1)), (96, 2, (2, 2))), 320, (1, 2, 3)),
    "large": Architecture(((64, 2, (1, 1)), (128, 3, (2, 1)), (192, 3, (2, 2))), 512, (1, 2, 3)),
}


def build_convolution(
    inputs: int, outputs: int, kernel: Pair, stride: Pair = (1, 1), dilation: int = 1
) -> nn.Sequential:
    """Return a padded convolution with batch normalisation. dilation applies to time."""
    padding = (kernel[0] // 2, kernel[1] // 2 * dilation)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, (1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    """Two convolutions and a shortcut. The second is pointwise in the 1-D part."""

    def __init__(self, inputs: int, outputs: int, kernel: Pair, stride: Pair = (1, 1), dilation: int = 1) -> None:
        super().__init__()
        self.first = build_convolution(inputs, outputs, kernel, stride, dilation)
        self.second = build_convolution(outputs, outputs, kernel if kernel[0] > 1 else (1, 1))
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.3)
        keeps_shape = stride == (1, 1) and inputs == outputs
        self.shortcut = nn.Identity() if keeps_shape else build_convolution(inputs, outputs, (1, 1), stride)

    def forward(self, values: Tensor) -> Tensor:
        return functional.relu(self.second(functional.relu(self.first(values))) + self.shortcut(values))


class SpeakerNetwork(nn.Module):
    """Maps features [batch, frames, bands] to embeddings [batch, EMBEDDING_SIZE]."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        channels, band_count, width = architecture.stages[0][0], BAND_COUNT // 2, architecture.width
        layers: list[nn.Module] = [build_convolution(1, channels, (5, 5), (2, 2)), nn.ReLU()]
        for stage_channels, block_count, stride in architecture.stages:
            for index in range(block_count):
                layers.append(ResidualBlock(channels, stage_channels, (3, 3), (1, 1) if index else stride))
                channels = stage_channels
            band_count //= stride[0]
        layers += [nn.Conv2d(channels, width, (band_count, 1), bias=False), nn.BatchNorm2d(width), nn.ReLU()]
        layers += [ResidualBlock(width, width, (1, 3), dilation=dilation) for dilation in architecture.dilations]
        layers += [build_convolution(width, 3 * width, (1, 1)), nn.ReLU()]
        self.frame_layers = nn.Sequential(*layers)
        self.attention = nn.Sequential(nn.Conv2d(3 * width, 64, 1), nn.Tanh(), nn.Conv2d(64, 3 * width, 1))
        self.projection = nn.Sequential(
            nn.BatchNorm1d(6 * width), nn.Linear(6 * width, EMBEDDING_SIZE), nn.BatchNorm1d(EMBEDDING_SIZE)
        )

    def forward(self, features: Tensor) -> Tensor:
        frames = self.frame_layers(features.transpose(1, 2).unsqueeze(1))
        weights = self.attention(frames).flatten(2).float().softmax(2)
        frames = frames.flatten(2).float()
        weighted = weights * frames
        mean = weighted.sum(2)
        deviation = ((weighted * frames).sum(2) - mean * mean).clamp(min=1e-5).sqrt()
        embeddings: Tensor = self.projection(torch.cat([mean, deviation], 1))
        return embeddings


class SpeechDetector(nn.Module):
    """Maps features [batch, frames, bands] to a speech logit for each frame, from 0.65 s on either side."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()

        def build_layer(inputs: int, kernel: int, dilation: int) -> nn.Sequential:
            padding = kernel // 2 * dilation
            convolution = nn.Conv1d(inputs, width, kernel, padding=padding, dilation=dilation, bias=False)
            return nn.Sequential(convolution, nn.BatchNorm1d(width), nn.ReLU())

        self.stem = build_layer(BAND_COUNT, 5, 1)
        self.blocks = nn.ModuleList(build_layer(width, 3, 2**index) for index in range(6))
        self.head = nn.Conv1d(width, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        values = self.stem(features.transpose(1, 2))
        for block in self.blocks:
            values = values + block(values)
        logits: Tensor = self.head(values).flatten(1)
        return logits
