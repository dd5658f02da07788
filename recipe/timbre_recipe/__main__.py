"""Trains Timbre's speaker network and speech detector. Run the same command again to resume."""

import argparse
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from functools import partial
from pathlib import Path

import torch
from torch import distributed

from . import prepare, transcode
from .augment import Augmenter
from .corpora import LAYOUTS
from .dataset import Recordings
from .detector import train_detector
from .export import export_network
from .network import ARCHITECTURES
from .shards import get_codec_copy_path
from .train import SPEEDS, Trainer

logger = logging.getLogger(__name__)


def parse_directory(text: str) -> Path:
    """Parse the path of an existing directory."""
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a directory")
    return Path(text)


def parse_corpus(text: str) -> tuple[str, Path]:
    """Parse LAYOUT=DIRECTORY."""
    layout, _, directory = text.partition("=")
    if layout not in LAYOUTS or not directory:
        raise argparse.ArgumentTypeError(f"{text} is not LAYOUT=DIRECTORY, with LAYOUT one of {', '.join(LAYOUTS)}")
    return layout, parse_directory(directory)


def parse_arguments() -> argparse.Namespace:
    """Parse the command line."""
    parser = argparse.ArgumentParser("timbre-recipe", description=__doc__)
    parser.add_argument("speech", nargs="+", type=parse_corpus, metavar="LAYOUT=DIRECTORY", help=", ".join(LAYOUTS))
    parser.add_argument("--noise", nargs="+", type=parse_directory, required=True, help="noise and music, no speech")
    parser.add_argument("--rooms", nargs="+", type=parse_directory, default=[], help="measured impulse responses")
    parser.add_argument("-o", "--output-directory", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=60, help="of speaker training (default: %(default)s)")
    parser.add_argument("--detector-minutes", type=float, default=0, help="also train a speech detector this long")
    parser.add_argument("--batch-size", type=int, default=800, help="crops for each process (default: %(default)s)")
    parser.add_argument(
        "--networks", nargs="+", choices=ARCHITECTURES, default=["large", "small"], help="the first teaches the others"
    )
    arguments = parser.parse_args()
    if arguments.batch_size < 4 * len(SPEEDS) or arguments.minutes <= 0:
        parser.error(f"--batch-size must be at least {4 * len(SPEEDS)}, and --minutes must be positive")
    return arguments


def run_jobs(jobs: Iterable[tuple[Path, Callable[[], None]]]) -> None:
    """Run, on all cores, each job whose output path does not exist."""
    with ProcessPoolExecutor() as pool:
        for path, future in [(path, pool.submit(job)) for path, job in jobs if not path.exists()]:
            future.result()
            logger.info("wrote %s", path)


def prepare_shards(arguments: argparse.Namespace, shard_directory: Path) -> None:
    """Decode the corpora, make the codec copies, and list the clips of the held-out speakers."""
    shard_directory.mkdir(parents=True, exist_ok=True)
    directories, jobs, held_out = defaultdict(list), [], []
    for layout, directory in arguments.speech:
        directories[layout].append(directory)
    for layout, layout_directories in directories.items():
        clips = prepare.group_clips(layout, layout_directories)
        held_out += prepare.select_held_out_clips(clips)
        for index, part in enumerate(prepare.split_speakers(clips)):
            path = shard_directory / f"speech-{layout}-{index:03}.tsv"
            jobs.append((path, partial(prepare.write_speech_shard, path, part)))
    copies = [(path, index) for path, _ in jobs for index in range(transcode.COPY_COUNT)]
    for kind, write_shard in ("noise", prepare.write_noise_shard), ("rooms", prepare.write_room_shard):
        for index, directory in enumerate(getattr(arguments, kind)):
            path = shard_directory / f"{kind}-{index:03}.tsv"
            jobs.append((path, partial(write_shard, path, directory)))
    prepare.write_corpus_table(arguments.output_directory / "held-out.tsv", held_out)
    run_jobs(jobs)
    run_jobs((get_codec_copy_path(*copy), partial(transcode.write_codec_copy, *copy)) for copy in copies)


def select_device() -> torch.device:
    """Return this process's device, and join the other processes of torchrun."""
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0"))) if torch.cuda.is_available() else None
    if device:
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")
    if distributed.is_torchelastic_launched():
        # The other processes wait while the first one decodes the corpora.
        distributed.init_process_group("nccl" if device else "gloo", timeout=timedelta(days=1))
    return device or torch.device("cpu")


def main() -> None:
    """Prepare the data, train, and write an ONNX file for each network."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    arguments, device = parse_arguments(), select_device()
    rank = distributed.get_rank() if distributed.is_initialized() else 0
    output_directory: Path = arguments.output_directory
    shard_directory, checkpoint_path = output_directory / "shards", output_directory / "checkpoint.pt"
    if rank == 0:
        prepare_shards(arguments, shard_directory)
    if distributed.is_initialized():
        distributed.barrier()
    torch.manual_seed(rank)
    speech = Recordings(shard_directory, "speech", device, transcode.COPY_COUNT)
    augmenter = Augmenter(shard_directory, device)
    detector_path = output_directory / "detector.onnx"
    if rank == 0 and arguments.detector_minutes > 0 and not detector_path.exists():
        detector = train_detector(speech, augmenter, 60 * arguments.detector_minutes, arguments.batch_size)
        export_network(detector, "speech", detector_path)
    trainer = Trainer(speech, augmenter, arguments.networks, arguments.batch_size)
    if checkpoint_path.exists():
        trainer.load_checkpoint(checkpoint_path)
        torch.manual_seed(rank + 1000 * trainer.step)
        logger.info("resumed at step %d", trainer.step)
    trainer.run_stages(60 * arguments.minutes, checkpoint_path if rank == 0 else None)
    if rank == 0:
        for name, network in trainer.networks.items():
            export_network(network, "embedding", output_directory / f"{name}.onnx")
            logger.info("wrote %s", output_directory / f"{name}.onnx")
    if distributed.is_initialized():
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
