"""Makes copies of shards through real codecs, with ffmpeg."""

import subprocess
from pathlib import Path
from random import Random

import numpy as np

from . import SAMPLE_RATE
from .shards import Samples, get_codec_copy_path

COPY_COUNT = 2
BLOCK_SAMPLES = 120 * SAMPLE_RATE
RAW_FORMAT = f"-f s16le -ar {SAMPLE_RATE} -ac 1"
# Speex, GSM, IMA ADPCM and AAC are left out, so that they test codecs that the network has not met.
CODECS = (
    "-c:a libmp3lame -b:a 16k -compression_level 7 -f mp3",
    "-c:a libmp3lame -b:a 24k -compression_level 7 -f mp3",
    "-c:a libopus -compression_level 1 -b:a 8k -f ogg",
    "-c:a libopus -compression_level 1 -application voip -b:a 14k -f ogg",
    "-ar 8000 -c:a libopencore_amrnb -b:a 4.75k -f amr",
    "-ar 8000 -c:a libopencore_amrnb -b:a 7.95k -f amr",
    "-c:a libvo_amrwbenc -b:a 8.85k -f amr",
    "-ar 8000 -c:a g726 -b:a 24k -f wav",
    "-c:a libvorbis -q:a -1 -f ogg",
)


def run_ffmpeg(arguments: str, data: bytes) -> bytes:
    """Pipe data through ffmpeg."""
    command = ["ffmpeg", "-v", "error", "-threads", "1", *arguments.split(), "-"]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def list_available_codecs() -> list[str]:
    """Return the members of CODECS whose encoder this build of ffmpeg has. Debian's lacks AMR, for example."""
    encoders = subprocess.check_output(["ffmpeg", "-v", "error", "-encoders"], text=True).split()
    return [codec for codec in CODECS if codec.partition("-c:a ")[2].split()[0] in encoders]


def apply_codec(samples: Samples, codec: str) -> Samples:
    """Return samples after a round trip through codec, at their original length."""
    encoded = run_ffmpeg(f"{RAW_FORMAT} -i - {codec}", samples.tobytes())
    decoded = np.frombuffer(run_ffmpeg(f"-i - {RAW_FORMAT}", encoded), np.int16)
    return np.pad(decoded, (0, max(0, len(samples) - len(decoded))))[: len(samples)]


def write_codec_copy(index_path: Path, copy_index: int) -> None:
    """Write a copy of a shard in which each block has passed through a randomly chosen codec."""
    samples = np.fromfile(index_path.with_suffix(".s16"), np.int16)
    copy_path = get_codec_copy_path(index_path, copy_index)
    codecs, random = list_available_codecs(), Random(copy_path.name)
    for start in range(0, len(samples), BLOCK_SAMPLES):
        block = samples[start : start + BLOCK_SAMPLES]
        block[:] = apply_codec(block, random.choice(codecs))
    partial_path = copy_path.with_name(copy_path.name + ".partial")
    samples.tofile(partial_path)
    partial_path.replace(copy_path)
