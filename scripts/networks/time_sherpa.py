"""Reads paths of 16-bit WAV files from stdin, and prints sherpa-onnx's seconds to embed each on one thread.

usage: time_sherpa.py NETWORK.onnx

The first line of output is sherpa-onnx's version. A long file is embedded in windows, as Timbre does.
"""

import sys
import time
import wave

import numpy as np
import sherpa_onnx

WINDOW_SECONDS = 30


def main() -> None:
    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=sys.argv[1], num_threads=1)
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)
    print(sherpa_onnx.__version__, flush=True)
    for line in sys.stdin:
        start = time.perf_counter()
        with wave.open(line.rstrip("\n")) as file:
            while window := file.readframes(WINDOW_SECONDS * file.getframerate()):
                stream = extractor.create_stream()
                stream.accept_waveform(file.getframerate(), np.frombuffer(window, np.int16) / np.float32(32768))
                stream.input_finished()
                extractor.compute(stream)
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
