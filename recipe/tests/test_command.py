"""A short run from corpus files to a network that Timbre runs."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

RECIPE_DIRECTORY = Path(__file__).parents[1]
REPOSITORY_DIRECTORY = RECIPE_DIRECTORY.parent


@pytest.fixture(scope="module")
def data_directory():
    return Path(os.environ["TIMBRE_TEST_DATA"])


@pytest.fixture(scope="module")
def speech_directory(data_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("speech")
    with (data_directory / "corpus/train.tsv").open() as table:
        rows = {row["speaker"]: row for row in csv.DictReader(table, delimiter="\t")}
    for speaker, row in list(rows.items())[:8]:
        (directory / speaker).mkdir()
        with soundfile.SoundFile(data_directory / "corpus" / row["path"]) as source:
            soundfile.write(directory / speaker / "clip.flac", source.read(8 * source.samplerate), source.samplerate)
    return directory


def run_command(*command, directory=RECIPE_DIRECTORY):
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stderr


def test_short_run_resumes_and_timbre_pulls_its_network(data_directory, speech_directory, tmp_path, monkeypatch):
    arguments = [
        *("-m", "timbre_recipe", f"speakers={speech_directory}", "--noise", data_directory / "noise/train/car"),
        *("-o", tmp_path, "--minutes", "0.03", "--detector-minutes", "0.01", "--batch-size", "20"),
        *("--networks", "tiny"),
    ]
    assert "resumed" not in run_command(sys.executable, *arguments)
    assert (tmp_path / "detector.onnx").exists()
    first_network = (tmp_path / "tiny.onnx").read_bytes()

    torchrun = ("-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1")
    assert run_command(sys.executable, *torchrun, *arguments).count("resumed at step") == 2
    assert (tmp_path / "tiny.onnx").read_bytes() != first_network

    program, model_path = tmp_path / "timbre", tmp_path / "tiny.timbre"
    run_command("go", "build", "-o", program, "./cmd/timbre", directory=REPOSITORY_DIRECTORY)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    run_command(program, "pull", tmp_path / "tiny.onnx", "--reference", speech_directory, "-o", model_path)
    run_command(program, "extract", speech_directory, "--model", model_path, "-o", tmp_path / "embeddings.npz")
    vectors = np.load(tmp_path / "embeddings.npz")["vectors"]
    assert vectors.shape == (8, 192)
    assert np.linalg.norm(vectors, axis=1).min() > 0
