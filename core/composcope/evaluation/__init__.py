"""From a Study to its numbers: scores, baselines, verdict and failures."""
