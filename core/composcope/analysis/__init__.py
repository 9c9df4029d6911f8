"""The statistics. This package uses only NumPy, SciPy and scikit-learn, and does no I/O."""
