"""Helpers that several files of tests share."""

import errno
import os

import numpy as np

from composcope import Study


def small(seed=0, rows=24, width=6):
    rng = np.random.default_rng(seed)
    return Study(rng.normal(size=(rows, width)), rng.integers(2, size=(rows, 3)), name=f"small {seed}")


def added(store, study):
    store.add(key := store.key_for(study), study)
    return key


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fill_the_disk(patch):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    patch.setattr(os, "fsync", refuse)
