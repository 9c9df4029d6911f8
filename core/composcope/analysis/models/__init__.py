"""Models that predict a vector from its attributes or its parts. catalogue.py lists them all."""
