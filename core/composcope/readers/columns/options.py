"""The options that control how files are read. Whatever the user leaves unset is inferred."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from composcope.analysis.parts import WORDS
from composcope.errors import InputError
from composcope.readers.files.source import known_encoding
from composcope.readers.files.table import Table
from composcope.settings import whole_number
from composcope.study.filters import Where, as_list
from composcope.study.limits import Limits

Role = Literal[
    "id", "text", "dimension", "vector", "flag", "category", "labels", "number", "bins", "features", "index", "ignore"
]
ROLES: tuple[Role, ...] = get_args(Role)
ATTRIBUTE_ROLES: tuple[Role, ...] = ("flag", "category", "labels", "number", "bins", "features")
PartNames = Sequence[str] | str  # columns, or WORDS


def names_words(parts: PartNames | None) -> bool:
    """Check whether the parts are the words of each text, as opposed to columns."""
    return as_list(parts) == [WORDS]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    use: Sequence[str] | str | None = None  # the attribute columns
    id: str | None = None
    text: str | None = None
    target: str | None = None  # the word to encode inside each text
    where: Where = None  # filters the rows of a corpus as it is read
    roles: Mapping[str, Role] = field(default_factory=dict)
    keep: tuple[str, ...] = ()  # extra columns that the study must keep, whatever they hold
    encoder: str | None = None  # makes the vectors from the texts
    parts: PartNames | None = None
    pairs: Sequence[str] | str | None = None  # two columns of texts, each of which becomes an entity
    images: str | None = None  # the column that names each entity's image file
    captions: Sequence[str] | str | None = None  # the columns of each image's right and wrong caption
    against: Sequence[str] | str | None = None  # columns to keep, which are attributes only if `use` names them
    layer: str | None = None
    sheet: str | None = None
    bins: int = 4
    by_position: bool = False
    long_form: bool | None = None
    header: bool | None = None
    encoding: str | None = None  # of text files that are not UTF-8

    def __post_init__(self) -> None:
        if self.header is None and self.pairs is not None and all(map(str.isdecimal, as_list(self.pairs))):
            object.__setattr__(self, "header", False)  # columns are given by number where they have no headings
        whole_number("bins", self.bins, 2, Limits.entities)
        if self.encoding is not None:
            known_encoding(self.encoding)
        if self.parts is not None and not as_list(self.parts):
            raise InputError(f"No parts are named. Name their columns, such as c1,c2, or write '{WORDS}'.")
        if self.images is not None and self.pairs is not None:
            raise InputError("Pairs (--pairs) are texts alone. Set two texts against an image as its captions.")
        if self.captions is not None and not self.encodes_images:
            raise InputError(
                "Captions (--captions) are set against images. Name the column of image files (--images), and no text."
            )
        for column, role in self.roles.items():
            if role not in ROLES:
                raise InputError(f"'{role}' is not a role for column '{column}'. Choose from {', '.join(ROLES)}.")

    @property
    def may_be_lines(self) -> bool:
        """Check whether the file may be plain texts, one to a line. It may not if any option names a column."""
        is_table = (
            self.header or self.use or self.id or self.text or self.target or self.keep or self.against or self.pairs
        )
        return names_words(self.parts) and not is_table

    @property
    def may_need_a_model(self) -> bool:
        return any(option is not None for option in (self.encoder, self.parts, self.images))

    @property
    def encodes_images(self) -> bool:
        """Check whether a model would be given the images. If a column of texts is named, it is given those."""
        return self.images is not None and self.text is None and self.target is None

    def image_columns(self, table: Table) -> list[str]:
        """List the column of image files and then those of the captions."""
        return [] if self.images is None else [self.images, *as_list(self.captions, table.find)]

    def part_columns(self, table: Table) -> list[str]:
        return [] if names_words(self.parts) else as_list(self.parts, table.find)
