"""The Syntax page."""
