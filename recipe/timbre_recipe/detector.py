"""Trains the speech detector on speech with inserted pauses, and on noise and music without speech."""

import logging

import torch
from torch import Tensor
from torch.nn import functional

from . import HOP_SAMPLES, SAMPLE_RATE, WINDOW_SAMPLES
from .augment import Augmenter, normalize_level, smooth_bins
from .dataset import Recordings, SpeakerSampler
from .features import Filterbank, get_sample_count
from .network import SpeechDetector
from .schedule import Timer, set_learning_rate

logger = logging.getLogger(__name__)

CROP_FRAMES = (100, 200, 400)
SPEEDS = (0.88, 1.0, 1.0, 1.12, 1.28)
# A missed frame costs more than a false one, since speech in a crowd must still get a decision.
SPEECH_WEIGHT = 1.5


def simulate_whisper(augmenter: Augmenter, speech: Tensor) -> Tensor:
    """Replace the excitation of speech with noise, and remove the band of the fundamental."""
    envelope = smooth_bins(augmenter.compute_stft(speech).abs(), 11)
    hertz = torch.linspace(0, SAMPLE_RATE / 2, envelope.shape[1], device=speech.device)[:, None]
    spectrum = envelope * (hertz / 800).clamp(max=1).square() * augmenter.compute_stft(torch.randn_like(speech))
    return normalize_level(augmenter.invert_stft(spectrum, speech.shape[1]))


def simulate_sirens(augmenter: Augmenter, count: int, sample_count: int) -> Tensor:
    """Return harmonic tones whose pitch and level swing at the pace of syllables."""
    radians = 2 * torch.pi * torch.arange(sample_count, device=augmenter.device) / SAMPLE_RATE

    def draw_swing(depth: float) -> Tensor:
        phase = augmenter.draw_uniform(count, 0.2, 6) * radians + augmenter.draw_uniform(count, 0, 2 * torch.pi)
        return 1 + augmenter.draw_uniform(count, 0, depth) * phase.sin()

    phase = (2 * torch.pi / SAMPLE_RATE * augmenter.draw_uniform(count, 150, 900) * draw_swing(0.7)).cumsum(1)
    harmonic_count, slope = augmenter.draw_uniform(count, 1, 11), augmenter.draw_uniform(count, 0.5, 2)
    harmonics = [(harmonic_count >= n) * (n * phase).sin() / n**slope for n in range(1, 11)]
    return normalize_level(torch.stack(harmonics).sum(0) * draw_swing(1))


def label_frames(speech: Tensor) -> Tensor:
    """Return 1 for each frame within 40 ms of one that is less than 22 dB below unit power."""
    is_loud = speech.unfold(1, WINDOW_SAMPLES, HOP_SAMPLES).square().mean(2) > 10**-2.2
    return functional.max_pool1d(is_loud.float()[:, None], 9, 1, 4)[:, 0]


def draw_examples(augmenter: Augmenter, speech: Tensor) -> tuple[Tensor, Tensor]:
    """Return corrupted samples and their frame labels. About a third of the rows hold no speech."""
    count, sample_count = speech.shape
    speech = normalize_level(speech)
    noise = augmenter.draw_noise(speech, babble_probability=0.15)
    other_sound = normalize_level(augmenter.draw_noise(speech, babble_probability=0.05))
    other_sound[::8] = simulate_sirens(augmenter, *other_sound[::8].shape)
    has_speech = augmenter.draw_mask(count, 0.65)
    gate = torch.where(augmenter.draw_mask(count, 0.6), augmenter.draw_pauses(count, sample_count, 0.45), 1)
    labels = label_frames(speech * gate) * has_speech
    speech[::14] = simulate_whisper(augmenter, speech[::14])
    other_sound = torch.where(augmenter.draw_mask(count, 0.3), other_sound * gate, other_sound)
    source = torch.where(has_speech, speech * gate, other_sound)
    return augmenter.apply_channel(source, noise, augmenter.draw_snr_db(count)), labels


def train_detector(speech: Recordings, augmenter: Augmenter, seconds: float, batch_size: int) -> SpeechDetector:
    """Train a detector for seconds, on the speakers that are not held out."""
    classes = [-1 if segment.is_held_out else index for index, segment in enumerate(speech.segments)]
    sampler = SpeakerSampler(speech, classes)
    detector, filterbank = SpeechDetector().to(speech.device), Filterbank().to(speech.device)
    optimizer = torch.optim.AdamW(detector.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    timer, step = Timer(seconds), 0
    while (progress := timer.get_progress()) < 1:
        set_learning_rate(optimizer, 5e-3, step, progress)
        sample_count = get_sample_count(CROP_FRAMES[step % len(CROP_FRAMES)])
        crops, _ = sampler.sample_batch(batch_size, sample_count, SPEEDS[step % len(SPEEDS)])
        samples, labels = draw_examples(augmenter, crops)
        logits = detector(filterbank(samples))
        loss = functional.binary_cross_entropy_with_logits(logits, labels, 1 + (SPEECH_WEIGHT - 1) * labels)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        step += 1
        if step % 500 == 0:
            logger.info("detector step %d: progress %.2f, loss %.3f", step, progress, loss.item())
    return detector
