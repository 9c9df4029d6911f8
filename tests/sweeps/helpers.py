"""Helpers that several files of tests share."""

from composcope.datasets.known_answer import known_answer
from composcope.sweeps.plan import Job, Plan

NOISES = (0.2, 1, 3, 6)


def noisier(noises=NOISES):
    jobs = tuple(Job(f"noise {noise}", vectors=known_answer(noise=noise).embeddings) for noise in noises)
    return Plan("Noise", known_answer(), jobs)
