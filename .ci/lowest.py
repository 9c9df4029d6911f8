"""Prints pip constraints: each dependency at its lower bound, and the rest as requirements.txt pins them."""

import re
import tomllib
from pathlib import Path

dependencies = tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]
lowest = dict(re.match(r"([\w-]+)>=([\d.]+)", each).groups() for each in dependencies)
pins = dict(re.findall(r"^([\w-]+)==([\w.]+)", Path("requirements.txt").read_text().lower(), re.MULTILINE))
del pins["altair"]  # Streamlit needs it, and this release needs a later narwhals
for name, version in (pins | lowest).items():
    print(f"{name}=={version}")
