import json

import pytest

from timbre_recipe.corpora import LAYOUTS, UNLABELLED_SESSION
from timbre_recipe.prepare import group_clips


def create_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()


def list_labels(layout, directory):
    return [(clip.speaker, clip.session) for clip in LAYOUTS[layout](directory)]


@pytest.mark.parametrize(
    ("layout", "name", "expected"),
    [
        ("speakers", "id10001/1zcIwhmdeo4/00001.wav", ("id10001", "1zcIwhmdeo4")),
        ("speakers", "ann/call.flac", ("ann", "0")),
        ("librispeech", "LibriSpeech/dev-clean/84/121123/84-121123-0013.flac", ("84", "121123")),
        ("speechcommands", "happy/f42e234b_nohash_1.wav", ("f42e234b", "0")),
        ("speechocean", "WAVE/SPEAKER1046/010460149.WAV", ("1046", "0")),
        ("an4", "wav/an4_clstk/mjgm2/cen7-mjgm2-b.sph", ("mjgm", "0")),
    ],
)
def test_layout_gives_speaker_and_session(tmp_path, layout, name, expected):
    create_files(tmp_path, name, "README.txt")
    assert list_labels(layout, tmp_path) == [expected]


def test_librispeech_test_sets_are_excluded(tmp_path):
    create_files(tmp_path, "test-clean/61/70968/61-70968-0000.flac", "test-other/367/130732/367-130732-0000.flac")
    assert list_labels("librispeech", tmp_path) == []
    with pytest.raises(ValueError, match="no audio files in the layout librispeech"):
        group_clips("librispeech", [tmp_path / "test-clean"])


def test_common_voice_batches_unlabelled_clips(tmp_path):
    create_files(tmp_path, *(f"clips/common_voice_en_{number}.mp3" for number in (7, 98, 99, 100, 101, 250)))
    (tmp_path / "validated.tsv").write_text('client_id\tpath\tsentence\nabc\tcommon_voice_en_7.mp3\t"Unclosed\n')
    expected = [("abc", "0"), *3 * [("batch98", UNLABELLED_SESSION)], ("batch250", UNLABELLED_SESSION)]
    assert list_labels("commonvoice", tmp_path) == expected


def test_harper_valley_selects_the_turns_of_each_party(tmp_path):
    create_files(tmp_path, "data/audio/agent/0a.wav", "data/metadata/0a.json", "data/transcript/0a.json")
    metadata = {"agent": {"speaker_id": 46}, "start_time_ms": 2 * 86_400_000}
    turns = [
        {"speaker_role": role, "offset_ms": offset, "duration_ms": 500, "human_transcript": text}
        for role, offset, text in (("agent", 1000, "hello"), ("caller", 2000, "hi"), ("agent", 3000, "[noise]"))
    ]
    (tmp_path / "data/metadata/0a.json").write_text(json.dumps(metadata))
    (tmp_path / "data/transcript/0a.json").write_text(json.dumps(turns))
    (clip,) = LAYOUTS["harpervalley"](tmp_path)
    assert (clip.speaker, clip.session, clip.spans) == ("46", "2", ((1.0, 1.5),))
