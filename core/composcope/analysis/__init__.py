"""The statistics: NumPy, SciPy and scikit-learn only, and no input or output."""
