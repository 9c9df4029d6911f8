"""The arithmetic of the Classroom page: one module for each lesson."""
