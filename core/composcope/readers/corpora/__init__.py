"""Read corpora in their published formats into tables whose columns have known roles."""
