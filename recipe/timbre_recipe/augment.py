"""Corrupts a batch of waveforms on the device: rooms, noise, filters, noise suppression and distortion."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from . import SAMPLE_RATE
from .dataset import Recordings
from .features import convert_to_mel

# A CPU takes far fewer steps, and would spend half a minute on as many rooms as a GPU.
ROOM_COUNTS = {"cuda": 3000, "cpu": 300}
MEASURED_ROOM_SHARE = 0.25
STFT_SIZE = 512


def normalize_level(samples: Tensor) -> Tensor:
    """Scale each row to unit deviation."""
    return samples / (samples.std(1, keepdim=True) + 1e-6)


class Augmenter:
    """Gives every row of a batch its own channel."""

    def __init__(self, directory: Path, device: torch.device) -> None:
        self.device = device
        self.noise = Recordings(directory, "noise", device)
        self.noise_weights = self.noise.ranges[:, 1].float().sqrt()
        self.window = torch.hann_window(STFT_SIZE, device=device)
        responses = self.simulate_rooms(ROOM_COUNTS[device.type])
        measured = Recordings(directory, "rooms", device).samples.view(-1, SAMPLE_RATE).float()
        if len(measured):
            count = int(MEASURED_ROOM_SHARE * len(responses))
            responses[:count] = measured[torch.arange(count) % len(measured)]
        self.responses = functional.normalize(responses)

    def draw_uniform(self, count: int, low: float, high: float) -> Tensor:
        """Return a column of uniform values."""
        return torch.empty(count, 1, device=self.device).uniform_(low, high)

    def draw_mask(self, count: int, probability: float) -> Tensor:
        """Return a column of booleans that are true with probability."""
        return torch.rand(count, 1, device=self.device) < probability

    def draw_gain_curve(self, count: int, hertz: Tensor, knot_count: int, deviation_db: Tensor | float) -> Tensor:
        """Return random gains at hertz, linear in dB between knots that are evenly spaced in mels."""
        knots = torch.randn(count, knot_count, device=self.device) * deviation_db
        mels = convert_to_mel(hertz)
        distances = mels / mels[-1] * (knot_count - 1) - torch.arange(knot_count, device=self.device)[:, None]
        return torch.exp(knots @ (1 - distances.abs()).clamp(min=0) * 0.115)

    def draw_pauses(self, count: int, sample_count: int, pause_share: float) -> Tensor:
        """Return a gate that is 0 in random stretches of a few tenths of a second or more, and otherwise 1."""
        knots = torch.rand(count, 1, 2 + sample_count // 8000, device=self.device)
        curve = functional.interpolate(knots, sample_count, mode="linear", align_corners=True)[:, 0]
        return ((curve - pause_share) * 40).clamp(0, 1)

    def simulate_rooms(self, count: int) -> Tensor:
        """Return impulse responses: a direct path, and echoes that grow denser as they decay."""
        seconds = torch.arange(SAMPLE_RATE, device=self.device) / SAMPLE_RATE
        rt60 = 0.08 + 1.0 * self.draw_uniform(count, 0, 1) ** 2
        density = (0.01 + (seconds / self.draw_uniform(count, 0.02, 0.12)) ** 2).clamp(max=1)
        tail = torch.randn_like(density) * (torch.rand_like(density) < density) / density.sqrt()
        low_band = functional.avg_pool1d(tail[:, None], 5, 1, 2)[:, 0]
        high_rt60 = rt60 * self.draw_uniform(count, 0.4, 1)
        tail = low_band * 10 ** (-3 * seconds / rt60) + (tail - low_band) * 10 ** (-3 * seconds / high_rt60)
        responses = functional.normalize(tail) * 10 ** (-self.draw_uniform(count, -10, 12) / 20)
        responses[:, 0] = 1
        return responses

    def draw_noise(self, speech: Tensor, babble_probability: float = 0.3) -> Tensor:
        """Return recorded noise or music, white noise, or babble of four to ten other rows of speech."""
        count, sample_count = speech.shape
        indexes = torch.multinomial(self.noise_weights, count, replacement=True)
        noise = normalize_level(self.noise.sample_crops(indexes, sample_count))
        noise = noise + noise.roll(1, 0) * self.draw_mask(count, 0.2)
        noise = torch.where(self.draw_mask(count, 0.2), torch.randn_like(speech), noise)
        shifts = (torch.arange(count, device=self.device) - torch.arange(count, device=self.device)[:, None]) % count
        talkers = (shifts > 0) & (shifts <= self.draw_uniform(count, 4, 11))
        return torch.where(self.draw_mask(count, babble_probability), talkers.float() @ speech, noise)

    def draw_snr_db(self, count: int) -> Tensor:
        """Return signal-to-noise ratios, of which over half are low."""
        low, high = self.draw_uniform(count, -3, 17), self.draw_uniform(count, 17, 60)
        return torch.where(self.draw_mask(count, 0.55), low, high)

    def corrupt_speech(self, speech: Tensor) -> Tensor:
        """Return speech [batch, samples] through random channels."""
        count, sample_count = speech.shape
        speech = normalize_level(speech)
        noise = self.draw_noise(speech)
        speech = torch.where(self.draw_mask(count, 0.15), speech * self.draw_pauses(count, sample_count, 0.25), speech)
        return self.apply_channel(speech, noise, self.draw_snr_db(count))

    def apply_channel(self, source: Tensor, noise: Tensor, snr_db: Tensor) -> Tensor:
        """Pass source through a room, add noise at snr_db, and pass both through a microphone and a line."""
        count, sample_count = source.shape
        fft_size = -(-(sample_count + SAMPLE_RATE // 2) // 8192) * 8192
        hertz = torch.linspace(1, SAMPLE_RATE / 2, fft_size // 2 + 1, device=self.device)
        spectrum = torch.fft.rfft(source, fft_size)
        rooms = torch.randint(len(self.responses), (count * 3 // 8,), device=self.device)
        rows = torch.randperm(count, device=self.device)[: len(rooms)]
        spectrum[rows] *= torch.fft.rfft(self.responses[rooms], fft_size)

        noise_spectrum = torch.fft.rfft(noise, fft_size) * self.draw_gain_curve(count, hertz, 8, 6)
        band = slice(fft_size * 100 // SAMPLE_RATE, fft_size * 5000 // SAMPLE_RATE)
        ratio = spectrum[:, band].norm(dim=1) / (noise_spectrum[:, band].norm(dim=1) + 1e-6)
        spectrum += noise_spectrum * (ratio[:, None] * 10 ** (-snr_db / 20))

        microphone = self.draw_gain_curve(count, hertz, 20, self.draw_uniform(count, -2, 7).clamp(min=0))
        samples = normalize_level(torch.fft.irfft(spectrum * (microphone * self.draw_band(count, hertz))))
        samples = samples[:, :sample_count].contiguous()
        rows = torch.randperm(count, device=self.device)
        for index, process in enumerate((self.suppress_noise, self.distort_amplitude, self.quantize_spectrum)):
            selected = rows[index::9] if index < 2 else rows[index::15]
            samples[selected] = normalize_level(process(samples[selected]))
        return samples + torch.randn_like(samples) * 10 ** self.draw_uniform(count, -5, -2.7)

    def draw_band(self, count: int, hertz: Tensor) -> Tensor:
        """Return the gains of a telephone band, a high-pass, a low-pass, or no filter."""
        is_telephone = self.draw_mask(count, 0.15)
        has_low_cut = is_telephone & self.draw_mask(count, 0.65) | self.draw_mask(count, 0.14)
        low_hz = torch.where(has_low_cut, self.draw_uniform(count, 100, 520), 1)
        high_hz = torch.where(self.draw_mask(count, 0.18), self.draw_uniform(count, 3800, 7800), 1e5)
        high_hz = torch.where(is_telephone, self.draw_uniform(count, 3100, 4000), high_hz)
        high_pass = 1 + (low_hz / hertz).clamp(max=4) ** self.draw_uniform(count, 2, 16)
        low_pass = 1 + (hertz / high_hz).clamp(max=1.5) ** self.draw_uniform(count, 15, 120)
        return 1 / (high_pass * low_pass)

    def distort_amplitude(self, samples: Tensor) -> Tensor:
        """Clip hard or soft, or quantise on the µ-law scale."""
        count = len(samples)
        driven = samples * 10 ** self.draw_uniform(count, -0.6, 0.8)
        soft = torch.tanh(driven + self.draw_uniform(count, 0, 0.3))
        clipped = torch.where(self.draw_mask(count, 0.6), driven.clamp(-1, 1), soft)
        step = self.draw_uniform(count, 0.03, 0.4)
        companded = samples.sign() * torch.expm1((torch.log1p(10 * samples.abs()) / step).round() * step)
        return torch.where(self.draw_mask(count, 0.2), companded, clipped)

    def compute_stft(self, samples: Tensor) -> Tensor:
        """Return [batch, bins, frames]."""
        return torch.stft(samples, STFT_SIZE, STFT_SIZE // 2, window=self.window.sqrt(), return_complex=True)

    def invert_stft(self, spectrum: Tensor, sample_count: int) -> Tensor:
        """Invert compute_stft. Unlike torch.istft, this does not synchronise with the device."""
        frames = torch.fft.irfft(spectrum.mT, STFT_SIZE) * self.window.sqrt()
        heads, tails = frames.chunk(2, 2)
        overlapped: Tensor = tails + functional.pad(heads[:, 1:], (0, 0, 0, 1))
        return overlapped.flatten(1)[:, :sample_count]

    def suppress_noise(self, samples: Tensor) -> Tensor:
        """Apply spectral subtraction and a level gate, as conferencing software and phones do."""
        spectrum = self.compute_stft(samples)
        power = spectrum.abs().square() + 1e-9

        def draw_factor(low: float, high: float) -> Tensor:
            return (10 ** self.draw_uniform(len(samples), low, high))[:, :, None]

        floor = power.log().mean(2, keepdim=True).exp() * draw_factor(-1.2, 0.2)
        floor = floor + power.mean((1, 2), keepdim=True) * draw_factor(-5, -2)
        frame_power = power.mean(1, keepdim=True)
        gate = (frame_power / frame_power.mean(2, keepdim=True) / draw_factor(-4, -1)).clamp(max=1).square()
        gain = torch.maximum(power / (power + floor) * gate, draw_factor(-2.5, -0.5))
        return self.invert_stft(spectrum * gain, samples.shape[1])

    def quantize_spectrum(self, samples: Tensor) -> Tensor:
        """Round the spectrum to steps that follow its envelope, which leaves the holes of a transform codec."""
        spectrum = self.compute_stft(samples)
        envelope = smooth_bins(spectrum.abs().sqrt(), 33) + 1e-6
        steps = envelope * envelope.mean(1, keepdim=True) * 10 ** self.draw_uniform(len(samples), -0.7, 0.3)[:, :, None]
        rounded = torch.complex((spectrum.real / steps).round(), (spectrum.imag / steps).round())
        return self.invert_stft(rounded * steps, samples.shape[1])


def smooth_bins(values: Tensor, width: int) -> Tensor:
    """Average [batch, bins, frames] over width neighbouring bins."""
    return functional.avg_pool1d(values.mT, width, 1, width // 2).mT
