"""Settings as they are written in a sentence."""

import numpy as np


def decimal(value: float) -> str:
    """0.00005, and not 5e-05."""
    return np.format_float_positional(value, trim="-")
