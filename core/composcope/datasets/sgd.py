"""Read the first paper's sentences: the user turns of Schema-Guided Dialogue, with the slots that each fills."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from composcope.datasets.public import obtain
from composcope.errors import InputError
from composcope.progress import Progress, silent

MIN_SLOTS = 3

_latest: dict[tuple[Path, int], pd.DataFrame] = {}  # caches the last table, which a sweep asks for repeatedly


def sgd_sentences(*, download: bool = False, progress: Progress = silent) -> pd.DataFrame:
    """Return one row for each sentence: `id`, `text`, `concepts` (slot names joined by |) and `domain`."""
    place = obtain("sgd", download=download, progress=progress)
    version = place, max(each.stat().st_mtime_ns for each in (place, *place.glob("train/*")))
    if (table := _latest.get(version)) is None:
        table = read_sgd(place, progress)
        _latest.clear()
        _latest[version] = table
    return table.copy()


def read_sgd(place: Path, progress: Progress = silent) -> pd.DataFrame:
    """Read a folder or a zip file that holds `train/dialogues_*.json`."""
    rows: list[tuple[str, ...]] = []
    at = ""
    try:
        with ExitStack() as stack:
            root: Any = place if place.is_dir() else zipfile.Path(stack.enter_context(zipfile.ZipFile(place)))
            train = root / "train"
            listed = train.iterdir() if train.is_dir() else ()
            files = sorted((file for file in listed if file.name.startswith("dialogues_")), key=lambda file: file.name)
            for done, file in enumerate(files):
                progress("Reading dialogues", done, len(files))
                at = f", train/{file.name},"
                for dialogue in json.loads(file.read_bytes()):
                    rows += _sentences(dialogue)
            progress("Reading dialogues", len(files), len(files))
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{place}{at} is damaged or is not Schema-Guided Dialogue ({type(error).__name__}: {str(error)[:80]}). "
            "Delete it, and download it again."
        ) from error
    if not rows:
        raise InputError(f"{place} has no train/dialogues_*.json with usable turns. Delete it, and download it again.")
    return pd.DataFrame(rows, columns=["id", "text", "concepts", "domain"])


def _sentences(dialogue: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for number, turn in enumerate(dialogue["turns"]):
        if turn["speaker"] != "USER":
            continue
        slots = [span["slot"] for frame in turn["frames"] for span in frame["slots"]]
        if len(slots) >= MIN_SLOTS:
            # A turn that changes the subject has a frame for each service.
            service = max(turn["frames"], key=lambda frame: len(frame["slots"]))["service"]
            concepts = "|".join(sorted(set(slots)))
            yield f"{dialogue['dialogue_id']}:{number}", turn["utterance"], concepts, service.partition("_")[0]
