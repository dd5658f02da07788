"""Trains Timbre's speaker network and speech detector with PyTorch, and exports them as ONNX."""

SAMPLE_RATE = 16000
HOP_SAMPLES = 160
WINDOW_SAMPLES = 400
