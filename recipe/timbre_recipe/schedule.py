"""A training schedule that is measured in seconds, so that a run fits the time that is available."""

import time

import torch

WARMUP_STEPS = 200


class Timer:
    """Measures progress from 0 to 1, starting at initial_progress."""

    def __init__(self, seconds: float, initial_progress: float = 0) -> None:
        self.seconds = seconds
        self.start = time.monotonic() - initial_progress * seconds

    def get_progress(self) -> float:
        """Return the share of the time that has passed."""
        return (time.monotonic() - self.start) / self.seconds


def set_learning_rate(optimizer: torch.optim.Optimizer, peak: float, step: int, progress: float) -> None:
    """Warm up over the first steps, and decay linearly over the last four fifths of the run."""
    for group in optimizer.param_groups:
        group["lr"] = peak * min((step + 1) / WARMUP_STEPS, 1) * min((1.002 - progress) / 0.8, 1)
