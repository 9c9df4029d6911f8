"""Widgets that many pages use."""
