"""Names for downloads, after the study that they are of."""

import hashlib
import re

from composcope.study import Study
from composcope.study.workspace import Workspace

LONGEST_STEM = 50


def file_name(study: Study, ending: str) -> str:
    """Such as `requests-report.html`. Only letters and digits of the study's name are kept."""
    words = re.findall(r"[^\W_]+", re.sub(r"\.[a-z]{2,10}$", "", study.name.lower()))
    return f"{'-'.join(words)[:LONGEST_STEM].rstrip('-') or 'study'}-{ending}"


def saved_name(workspace: Workspace) -> str:
    """A recipe can overrule a file's settings, but not its data or found attributes. Those decide the name."""
    content = hashlib.sha256(ascii((workspace.study.digest, workspace.filter)).encode()).hexdigest()
    return file_name(workspace.study, f"{content[:6]}.composcope")
