"""Name downloads after their study."""

import hashlib
import re

from composcope.study import Study
from composcope.study.workspace import Workspace

LONGEST_STEM = 50


def file_name(study: Study, ending: str) -> str:
    """Return a name such as `requests-report.html`. It uses only the letters and digits of the study's name."""
    words = re.findall(r"[^\W_]+", re.sub(r"\.[a-z]{2,10}$", "", study.name.lower()))
    return f"{'-'.join(words)[:LONGEST_STEM].rstrip('-') or 'study'}-{ending}"


def saved_name(workspace: Workspace) -> str:
    """Name a saved study by its data and its filter. The settings are left out, since a recipe states those."""
    content = hashlib.sha256(ascii((workspace.study.digest, workspace.filter)).encode()).hexdigest()
    return file_name(workspace.study, f"{content[:6]}.composcope")
