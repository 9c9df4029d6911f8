"""What a user may decide about reading. Whatever is left open is inferred."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from composcope.errors import InputError
from composcope.study.settings import whole_number

Role = Literal[
    "id", "text", "dimension", "vector", "flag", "category", "labels", "number", "bins", "features", "index", "ignore"
]
ROLES: tuple[Role, ...] = get_args(Role)
ATTRIBUTE_ROLES: tuple[Role, ...] = ("flag", "category", "labels", "number", "bins", "features")


@dataclass(frozen=True, kw_only=True)
class Choices:
    use: Sequence[str] | str | None = None  # the attribute columns
    id: str | None = None
    text: str | None = None
    roles: Mapping[str, Role] = field(default_factory=dict)
    keep: tuple[str, ...] = ()  # columns to keep beside the study, whatever they hold
    encoder: str | None = None  # makes the vectors from the texts
    layer: str | None = None
    sheet: str | None = None
    bins: int = 4
    by_position: bool = False
    long_form: bool | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        whole_number("bins", self.bins, 2)
        for column, role in self.roles.items():
            if role not in ROLES:
                raise InputError(f"'{role}' is not a role for column '{column}'. Choose from {', '.join(ROLES)}.")
