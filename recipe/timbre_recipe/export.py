"""Writes a network as an ONNX file that Timbre runs."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from . import SAMPLE_RATE
from .features import BAND_COUNT, FLOOR_DB, MEAN_FRAMES

FRONT_END_METADATA = {
    "framework": "timbre",
    "sample_rate": str(SAMPLE_RATE),
    "window_type": "hamming",
    "feature_normalize_type": "sliding-mean",
    "mean_frames": str(MEAN_FRAMES),
    "floor_db": str(FLOOR_DB),
    "speech_margin_ms": "100",
}


def halve_weights(graph: onnx.GraphProto) -> None:
    """Store each matrix and kernel as float16 behind a Cast, which halves the file."""
    for initializer in graph.initializer:
        if initializer.data_type == onnx.TensorProto.FLOAT and len(initializer.dims) > 1:
            name, half_name = initializer.name, f"{initializer.name}.half"
            values = numpy_helper.to_array(initializer).astype(np.float16)
            initializer.CopyFrom(numpy_helper.from_array(values, half_name))
            graph.node.insert(0, onnx.helper.make_node("Cast", [half_name], [name], to=onnx.TensorProto.FLOAT))


def export_network(network: nn.Module, output_name: str, path: Path) -> None:
    """Write network, which maps the input feats of any length to output_name."""
    buffer = io.BytesIO()
    torch.onnx.export(
        network.cpu().eval(),
        (torch.zeros(1, 200, BAND_COUNT),),
        buffer,  # type: ignore[arg-type]
        input_names=["feats"],
        output_names=[output_name],
        dynamic_axes={"feats": {1: "frames"}},
        opset_version=14,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())
    halve_weights(model.graph)
    onnx.helper.set_model_props(model, FRONT_END_METADATA)
    onnx.checker.check_model(model)
    onnx.save(model, path)
