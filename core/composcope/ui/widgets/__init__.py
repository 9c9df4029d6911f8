"""Pieces that many pages draw."""
