"""Decodes speech, noise and impulse responses to shards."""

import csv
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import ndimage, signal

from . import HOP_SAMPLES, SAMPLE_RATE
from .corpora import LAYOUTS, UNLABELLED_SESSION, Clip, list_audio_files
from .shards import Samples, is_held_out, write_shard

logger = logging.getLogger(__name__)

MAX_SESSION_SECONDS, MAX_SPEAKER_SECONDS, MIN_SPEAKER_SECONDS = 120, 400, 3
MAX_NOISE_SECONDS = 30
SPEECH_MARGIN_FRAMES = 7

type Waveform = NDArray[np.float32]


def decode_audio(path: Path, max_seconds: float | None = None) -> Waveform:
    """Return the first channel at SAMPLE_RATE. An undecodable file is logged and gives no samples."""
    try:
        with soundfile.SoundFile(path) as file:
            rate = file.samplerate
            frame_count = -1 if max_seconds is None else int(max_seconds * rate)
            samples: Waveform = file.read(frame_count, dtype="float32", always_2d=True)[:, 0]
    except soundfile.LibsndfileError as error:
        logger.warning("skipped %s: %s", path, error.error_string)
        return np.zeros(0, np.float32)
    return signal.resample_poly(samples, SAMPLE_RATE, rate).astype(np.float32) if len(samples) else samples


def quantize_samples(samples: Waveform) -> Samples:
    """Scale samples to one level without clipping, as 16-bit integers."""
    gain = min(0.06 / (samples.std() + 1e-12), 0.95 / (np.abs(samples).max() + 1e-12))
    return (samples * (gain * 32767)).astype(np.int16)


def extract_speech(clip: Clip) -> Samples:
    """Return the speech of clip without its pauses, or no samples if no speech stands above the noise floor."""
    samples = decode_audio(clip.path)
    if clip.spans is not None:
        turns = [samples[int(start * SAMPLE_RATE) : int(end * SAMPLE_RATE)] for start, end in clip.spans]
        samples = np.concatenate([samples[:0], *turns])
    if len(samples) < SAMPLE_RATE // 4:
        return np.zeros(0, np.int16)
    frames = samples[: len(samples) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)
    level_db = 10 * np.log10(frames.var(1) + 1e-12)
    floor_db, peak_db = np.percentile(level_db, [5, 95])
    if peak_db - floor_db < 10 or peak_db < -65:
        return np.zeros(0, np.int16)
    is_speech = level_db > max(peak_db - 28, floor_db + 7)
    speech = frames[ndimage.binary_dilation(is_speech, iterations=SPEECH_MARGIN_FRAMES)].ravel()
    return quantize_samples(speech - speech.mean())


def extract_sessions(speaker: str, clips: list[Clip]) -> list[tuple[str, str, Samples]]:
    """Return one recording for each session of speaker, within the limits on seconds."""
    Random(0).shuffle(clips)
    parts: dict[str, list[Samples]] = defaultdict(list)
    lengths: Counter[str] = Counter()
    for clip in clips:
        if lengths.total() >= MAX_SPEAKER_SECONDS * SAMPLE_RATE:
            break
        if lengths[clip.session] < MAX_SESSION_SECONDS * SAMPLE_RATE and len(speech := extract_speech(clip)):
            parts[clip.session].append(speech)
            lengths[clip.session] += len(speech)
    if lengths.total() < MIN_SPEAKER_SECONDS * SAMPLE_RATE:
        return []
    return [(speaker, session, np.concatenate(parts[session])) for session in sorted(parts)]


def group_clips(layout: str, directories: Sequence[Path]) -> dict[str, list[Clip]]:
    """Return the clips of each speaker. Directories of one layout share their speaker names."""
    clips: dict[str, dict[tuple[str, str], Clip]] = defaultdict(dict)
    for directory in directories:
        listed = list(LAYOUTS[layout](directory))
        if not listed:
            raise ValueError(f"{directory} has no audio files in the layout {layout}")
        for clip in listed:
            clips[f"{layout}-{clip.speaker}"][clip.session, clip.path.parent.name + clip.path.name] = clip
    return {speaker: list(clips[speaker].values()) for speaker in sorted(clips)}


def split_speakers(clips: dict[str, list[Clip]], clips_per_shard: int = 4000) -> list[dict[str, list[Clip]]]:
    """Divide speakers into shards, which are the unit of parallel work and of resuming."""
    shard_count = math.ceil(sum(map(len, clips.values())) / clips_per_shard)
    speakers = list(clips.items())
    return [dict(speakers[index::shard_count]) for index in range(shard_count)]


def select_held_out_clips(clips: dict[str, list[Clip]]) -> list[Clip]:
    """Return the labelled clips of the held-out speakers, under names that are unique across corpora."""
    return [
        replace(clip, speaker=speaker)
        for speaker in filter(is_held_out, clips)
        for clip in clips[speaker]
        if clip.session != UNLABELLED_SESSION
    ]


def write_corpus_table(path: Path, clips: Sequence[Clip]) -> None:
    """Write clips as a table that Timbre reads as a corpus."""
    with path.open("w", encoding="utf-8", newline="") as table:
        writer = csv.writer(table, delimiter="\t")
        writer.writerow(["id", "path", "speaker", "session"])
        for index, clip in enumerate(clips):
            session = f"{clip.speaker}-{clip.session}"
            writer.writerow([f"{clip.speaker}-{index}", clip.path.resolve(), clip.speaker, session])


def write_speech_shard(index_path: Path, clips: dict[str, list[Clip]]) -> None:
    """Decode the clips of each speaker to one shard."""
    write_shard(index_path, (session for item in clips.items() for session in extract_sessions(*item)))


def write_noise_shard(index_path: Path, directory: Path) -> None:
    """Decode the recordings below directory that last at least a second and are not mostly silent."""

    def decode_recordings() -> Iterator[tuple[str, str, Samples]]:
        for path in list_audio_files(directory):
            samples = decode_audio(path, MAX_NOISE_SECONDS)
            if len(samples) >= SAMPLE_RATE and np.median(np.abs(samples)) > 1e-3 * np.abs(samples).max():
                yield path.relative_to(directory).as_posix(), "0", quantize_samples(samples)

    write_shard(index_path, decode_recordings())


def write_room_shard(index_path: Path, directory: Path) -> None:
    """Decode the first second of each impulse response below directory, from its direct path on."""

    def decode_responses() -> Iterator[tuple[str, str, Samples]]:
        for path in list_audio_files(directory):
            if (samples := decode_audio(path, 3)).any():
                aligned = np.pad(samples[np.abs(samples).argmax() :], (0, SAMPLE_RATE))[:SAMPLE_RATE]
                yield path.name, "0", quantize_samples(aligned)

    write_shard(index_path, decode_responses())
