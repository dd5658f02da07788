"""Lists the clips of speech corpora in the layouts that their publishers ship."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

AUDIO_SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".opus", ".sph"}
UNLABELLED_SESSION = "unlabelled"

# Common Voice numbers a contributor's batch of clips consecutively, and omits some of them from a release.
MAX_CLIP_NUMBER_GAP = 3
MAX_CLIPS_PER_BATCH = 3
MILLISECONDS_PER_DAY = 86_400_000


@dataclass(frozen=True)
class Clip:
    """One audio file. spans lists (start, end) in seconds, and None selects the whole file."""

    path: Path
    speaker: str
    session: str = "0"
    spans: tuple[tuple[float, float], ...] | None = None


def list_audio_files(directory: Path) -> list[Path]:
    """Return the audio files below directory, in a fixed order."""
    return sorted(path for path in directory.rglob("*", recurse_symlinks=True) if path.suffix.lower() in AUDIO_SUFFIXES)


def list_matching_clips(pattern: str, directory: Path) -> Iterator[Clip]:
    """Yield the files whose path matches pattern, which has the group speaker and optionally the group session."""
    for path in list_audio_files(directory):
        if match := re.search(pattern, "/" + (directory.resolve().name / path.relative_to(directory)).as_posix()):
            yield Clip(path, match["speaker"], match.groupdict().get("session") or "0")


def list_speaker_directories(directory: Path) -> Iterator[Clip]:
    """Yield SPEAKER/SESSION/FILE or SPEAKER/FILE, as in VoxCeleb."""
    for path in list_audio_files(directory):
        if parents := path.relative_to(directory).parts[:-1]:
            yield Clip(path, parents[0], "/".join(parents[1:]) or "0")


def list_common_voice_clips(directory: Path) -> Iterator[Clip]:
    """Yield the clips that a table labels, and then each batch of the others as one unlabelled speaker."""
    client_ids = {}
    for table in sorted(directory.rglob("*.tsv")):
        with table.open(encoding="utf-8", errors="replace", newline="") as lines:
            for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
                if row.get("client_id") and row.get("path"):
                    client_ids[row["path"]] = row["client_id"][:12]
    unlabelled = {}
    for path in list_audio_files(directory):
        if path.name in client_ids:
            yield Clip(path, client_ids[path.name])
        elif match := re.search(r"_(\d+)$", path.stem):
            unlabelled[int(match[1])] = path
    batch_start, batch_size = 0, 0
    for previous, number in pairwise([-MAX_CLIP_NUMBER_GAP - 1, *sorted(unlabelled)]):
        if number - previous > MAX_CLIP_NUMBER_GAP:
            batch_start, batch_size = number, 0
        batch_size += 1
        if batch_size <= MAX_CLIPS_PER_BATCH:
            yield Clip(unlabelled[number], f"batch{batch_start}", UNLABELLED_SESSION)


def list_harper_valley_clips(directory: Path) -> Iterator[Clip]:
    """Yield each party of each call, with the spans of its turns. A session is one day."""
    for path in list_audio_files(directory):
        role, data_directory = path.parent.name, path.parents[2]
        metadata, turns = (
            json.loads((data_directory / kind / f"{path.stem}.json").read_bytes())
            for kind in ("metadata", "transcript")
        )
        spans = tuple(
            (turn["offset_ms"] / 1000, (turn["offset_ms"] + turn["duration_ms"]) / 1000)
            for turn in turns
            if turn["speaker_role"] == role and not turn["human_transcript"].startswith("[")
        )
        day = metadata["start_time_ms"] // MILLISECONDS_PER_DAY
        yield Clip(path, str(metadata[role]["speaker_id"]), str(day), spans)


LAYOUTS: dict[str, Callable[[Path], Iterator[Clip]]] = {
    "speakers": list_speaker_directories,
    # The test sets are Timbre's evaluation speakers.
    "librispeech": partial(
        list_matching_clips, r"^(?!.*test-(clean|other)).*/(?P<speaker>\d+)-(?P<session>\d+)-\d+\.flac$"
    ),
    "commonvoice": list_common_voice_clips,
    "speechcommands": partial(list_matching_clips, r"/(?P<speaker>[0-9a-f]{8})_nohash_\d+\.wav$"),
    "speechocean": partial(list_matching_clips, r"/SPEAKER(?P<speaker>\d+)/[^/]+$"),
    "an4": partial(list_matching_clips, r"/wav/[^/]+/(?P<speaker>[a-z]+)\d?/[^/]+$"),
    "harpervalley": list_harper_valley_clips,
}
