"""The computations and charts behind the Classroom page, with one module for each lesson."""
