"""Writes the ONNX files that the engine's tests and benchmark use, unless they exist.

usage: export.py DIRECTORY
"""

import sys
from pathlib import Path

import onnx
import torch
from architectures import BAND_COUNT, Ecapa512, ERes2Net, ResNet34, randomize_normalization
from campplus import download_wheel, load_campplus

# The input, the output, the operator set and sherpa-onnx's metadata, as each toolkit's files have them.
WESPEAKER = ("feats", "embs", 14, {"framework": "wespeaker", "normalize_samples": "0"})
SPEAKER_3D = (
    "x",
    "embedding",
    13,
    {"framework": "3d-speaker", "normalize_samples": "1", "feature_normalize_type": "global-mean"},
)


def export_network(path: Path, network: torch.nn.Module, conventions: tuple[str, str, int, dict[str, str]]) -> None:
    input_name, output_name, opset, metadata = conventions
    features, partial_path = torch.randn(1, 120, BAND_COUNT), path.with_suffix(".partial")
    torch.onnx.export(
        network,
        (features,),
        partial_path,
        opset_version=opset,
        input_names=[input_name],
        output_names=[output_name],
        dynamic_axes={input_name: {0: "N", 1: "T"}, output_name: {0: "N"}},
        dynamo=False,
    )
    model, dimension = onnx.load(partial_path), network(features).shape[1]
    description = {"language": "any", "sample_rate": "16000", "output_dim": str(dimension)}
    onnx.helper.set_model_props(model, metadata | description)
    onnx.save(model, partial_path, format="protobuf")
    partial_path.rename(path)


def main() -> None:
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True, exist_ok=True)
    for name, architecture, conventions in (
        ("resnet34", ResNet34, WESPEAKER),
        ("ecapa512", Ecapa512, WESPEAKER),
        ("eres2net", ERes2Net, SPEAKER_3D),
    ):
        if not (path := directory / f"{name}.onnx").exists():
            torch.manual_seed(0)
            export_network(path, randomize_normalization(architecture()), conventions)
    if not (path := directory / "campplus.onnx").exists():
        download_wheel(directory)
        export_network(path, load_campplus(directory), SPEAKER_3D)


if __name__ == "__main__":
    main()
