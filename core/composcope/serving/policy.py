"""Define what users may do, and how much. The computer's owner has one set of rules, and visitors have another."""

import math
import os
import sys
from dataclasses import dataclass, field
from ipaddress import ip_address

from composcope.analysis.attributes import AttributeRows
from composcope.encoders.spec import DEFAULT_MODEL
from composcope.features import MODELS
from composcope.settings import DEFAULT_PERMUTATIONS
from composcope.study import Study
from composcope.study.limits import Limits

CLASSROOM_VARIABLE, HOSTS_VARIABLE = "COMPOSCOPE_CLASSROOM", "COMPOSCOPE_ALLOWED_HOSTS"
SECRETS = ("OPENAI_API_KEY", "HF_TOKEN")
MIN_SHUFFLES = 19  # the fewest with which p can reach 0.05


@dataclass(frozen=True)
class Policy:
    trusts_visitors: bool = True  # with the server's files, network, keys and time
    limits: Limits = field(default_factory=Limits)
    default_shuffles: int = DEFAULT_PERMUTATIONS
    max_shuffles: float = math.inf
    first_shuffles: int = MIN_SHUFFLES  # to draw before a page shows a result
    max_rows_shuffled: float = math.inf  # the cost of a shuffle grows with the square of the rows
    poll_seconds: float = 0.6
    form_result_seconds: float = 24 * 3600  # for which the server holds the result of a form's job
    max_studies: float = math.inf  # that one visitor has open
    max_stored_bytes: float = math.inf  # of those studies together
    max_annotation_bytes: float = math.inf  # of one study's flags and derived attributes
    max_draft_characters: float = math.inf  # of all that one browser has typed
    max_characters: int = 1000
    most_parts: float = math.inf  # to encode for one study
    threads: int = max(2, (os.cpu_count() or 1) // 2)

    def shuffles_for(self, study: Study, group: bool, wanted: int) -> int:
        """Return the number of shuffles allowed for a study: those wanted, or the minimum if it has too many rows."""
        if len(study) <= self.max_rows_shuffled or wanted <= MIN_SHUFFLES:
            return wanted
        is_grouped = group and study.matrix.dtype.kind == "u"
        rows = len(AttributeRows(study.matrix).distinct()[0]) if is_grouped else len(study)
        return wanted if rows <= self.max_rows_shuffled else MIN_SHUFFLES

    def can_encode(self, model: str | None = DEFAULT_MODEL) -> bool:
        """Return whether the user may run a model. Visitors may run only the default, and only if it is downloaded."""
        if MODELS.is_off:
            return False
        from huggingface_hub import try_to_load_from_cache

        return self.trusts_visitors or (
            model == DEFAULT_MODEL and isinstance(try_to_load_from_cache(model, "model.safetensors"), str)
        )


OWNER = Policy()
CLASSROOM = Policy(
    trusts_visitors=False,
    limits=Limits(3_000, 1_024, 1_500_000, 200, 500, 4_000_000, upload_bytes=10 << 20, unpacked_bytes=40 << 20),
    default_shuffles=199,
    max_shuffles=DEFAULT_PERMUTATIONS,
    first_shuffles=199,  # drawing each page twice would cost more than the wait
    max_rows_shuffled=500,
    poll_seconds=2.0,
    form_result_seconds=600,
    max_studies=6,
    max_stored_bytes=32e6,
    max_annotation_bytes=500e3,
    max_draft_characters=100_000,
    max_characters=200,
    most_parts=2_000,
    threads=min(max(2, (os.cpu_count() or 1) - 1), 4),
)
CLASSROOM_OPTIONS = {"server.maxUploadSize": CLASSROOM.limits.upload_bytes >> 20, "client.showErrorDetails": "none"}


def policy() -> Policy:
    return OWNER if os.environ.get(CLASSROOM_VARIABLE, "").lower() in ("", "0", "false", "no") else CLASSROOM


def restrict() -> None:
    """Put the whole process under a classroom's rules, and remove its API keys and its access to the model hub."""
    os.environ |= {CLASSROOM_VARIABLE: "1", "HF_HUB_OFFLINE": "1"}
    for secret in SECRETS:
        os.environ.pop(secret, None)
    if (constants := sys.modules.get("huggingface_hub.constants")) is not None:  # it reads the variable only once
        vars(constants)["HF_HUB_OFFLINE"] = True


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def allowed_hosts() -> list[str]:
    """Return the host names, besides loopback, at which the owner may reach their own server."""
    return os.environ.get(HOSTS_VARIABLE, "").lower().replace(",", " ").split()
