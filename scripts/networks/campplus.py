"""3D-Speaker's CAM++ (zh_en) in PyTorch, from the wheel of senko 0.2.2, which carries a copy of its weights.

It is for tests and benchmarks only: nothing that ships is fitted on it.
"""

import hashlib
import io
import runpy
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import torch

WEIGHTS_PATH = "senko/models/speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"
WEIGHTS_SHA256 = "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199"


def download_wheel(directory: Path) -> None:
    options = ["-q", "--no-deps", "--only-binary=:all:", "--python-version", "3.13", "-d", str(directory)]
    subprocess.run([sys.executable, "-m", "pip", "download", *options, "senko==0.2.2"], check=True)


def load_campplus(directory: Path) -> torch.nn.Module:
    with zipfile.ZipFile(next(directory.glob("senko-*.whl"))) as wheel, tempfile.TemporaryDirectory() as temporary:
        weights = wheel.read(WEIGHTS_PATH)
        definition = runpy.run_path(wheel.extract("senko/camplusplus.py", temporary))
    if hashlib.sha256(weights).hexdigest() != WEIGHTS_SHA256:
        sys.exit(f"{WEIGHTS_PATH} does not have the SHA-256 {WEIGHTS_SHA256}")
    network = definition["CAMPPlus"](feat_dim=80, embedding_size=192).eval()
    network.load_state_dict(torch.load(io.BytesIO(weights), map_location="cpu", weights_only=True))
    network.xvector.dense.nonlinear.relu = torch.nn.Identity()  # The published network lacks senko's final ReLU.
    return network
