"""Writes the reference output of each network for each filterbank matrix [frames, 80] in an .npy file.

usage: reference.py NETWORK_DIRECTORY WORK_DIRECTORY

For WORK_DIRECTORY/NAME/CLIP.npy it writes CLIP.expected.npy: by PyTorch for CAM++, and by ONNX Runtime for the others.
"""

import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from campplus import load_campplus


def batch_clips(clips: Iterable[np.ndarray]) -> Iterator[torch.Tensor]:
    """Joins consecutive clips of one length, since PyTorch has a large cost for each call."""
    for _, group in itertools.groupby(clips, np.shape):
        yield from torch.from_numpy(np.concatenate(list(group))).split(8)


def main() -> None:
    network_directory, work_directory = map(Path, sys.argv[1:])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    torch.set_num_threads(1)
    for directory in sorted(work_directory.iterdir()):
        paths = sorted(directory.glob("*.npy"), key=lambda path: path.stat().st_size)
        clips = {path: np.load(path)[None] for path in paths}
        if directory.name == "campplus":
            network = load_campplus(network_directory)
            with torch.no_grad():
                outputs = [output[None] for batch in batch_clips(clips.values()) for output in network(batch).numpy()]
        else:
            session = onnxruntime.InferenceSession(network_directory / f"{directory.name}.onnx", options)
            outputs = [session.run(None, {session.get_inputs()[0].name: features})[0] for features in clips.values()]
        for path, output in zip(clips, outputs, strict=True):
            np.save(path.with_suffix(".expected.npy"), output[0])


if __name__ == "__main__":
    main()
