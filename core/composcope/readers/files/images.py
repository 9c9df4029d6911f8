"""Find the image files that a table names, and decode them."""

import io
import posixpath
import re
import unicodedata
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from composcope.errors import InputError, format_names, pluralise
from composcope.paths import expanded
from composcope.readers.files.source import CLUTTER, Source, decode
from composcope.study.limits import Limits

FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")  # Pillow hands some others, such as EPS, to another program
IMAGE_NAME = re.compile(r".+\.(png|jpe?g|webp|gif|bmp|tiff?|heic|avif|svg)", re.IGNORECASE)
TABLE_NAME = re.compile(r"(.*/)?[^/~.][^/]*\.(csv|tsv|xlsx|parquet|jsonl?)", re.IGNORECASE)
THUMBNAIL_PIXELS = 160
BYTES_IN_PIXEL = 4  # so that an uncompressed file of the largest size still fits
UTF8_FLAG = 0x800


class Folder(Protocol):
    """The place where a table's image files are."""

    def open(self, name: str) -> IO[bytes]:
        """Open the file that a cell names, or raise FileNotFoundError."""


@dataclass(frozen=True)
class DiskFolder:
    path: Path

    def open(self, name: str) -> IO[bytes]:
        paths = (self.path / expanded(spelling) for spelling in (name, name.replace("\\", "/")))
        if (path := next(filter(Path.is_file, paths), None)) is None:
            raise FileNotFoundError(name)
        return path.open("rb")

    def __str__(self) -> str:
        return f"the folder {self.path}"


@dataclass(frozen=True, eq=False)
class ZipFolder:
    """The files of some archives. A name is only ever looked up among their members, so it cannot reach the disk."""

    sources: tuple[Source, ...]
    inside: str = ""  # the folder of the archive that holds the table
    ambiguous: frozenset[str] = frozenset()  # last names that the table gives to files in different folders

    def for_names(self, names: Iterable[str]) -> "ZipFolder":
        counts = Counter(map(posixpath.basename, {posixpath.normpath(_comparable(name)) for name in names}))
        return replace(self, ambiguous=frozenset(name for name, count in counts.items() if count > 1))

    def open(self, name: str) -> IO[bytes]:
        """Look beside the table. Zips gain folders and uploads lose them, so otherwise match the ends of the paths."""
        wanted = posixpath.normpath(_comparable(name))
        members = self._by_last_name.get(last := posixpath.basename(wanted), {})
        paths = [path for path in members if path == posixpath.normpath(posixpath.join(self.inside, wanted))]
        paths = paths or [path for path in members if f"/{path}".endswith(f"/{wanted}")]
        if not paths and last not in self.ambiguous:
            paths = [path for path in members if wanted.endswith(f"/{path.removeprefix(f'{self.inside}/')}")]
        if len(paths) != 1:
            raise FileNotFoundError(name)
        return members[paths[0]]()

    @cached_property
    def _by_last_name(self) -> dict[str, dict[str, Callable[[], IO[bytes]]]]:
        index: dict[str, dict[str, Callable[[], IO[bytes]]]] = defaultdict(dict)
        for content in (source.content for source in self.sources):
            archive = zipfile.ZipFile(content if isinstance(content, Path) else io.BytesIO(content))
            for member in archive.infolist():
                index[posixpath.basename(path := _name_of(member))][path] = partial(archive.open, member)
        return index

    def __reduce__(self) -> tuple[Any, ...]:
        return ZipFolder, (self.sources, self.inside, self.ambiguous)

    def __str__(self) -> str:
        return self.sources[0].name if len(self.sources) == 1 else "the uploads"


def _name_of(member: zipfile.ZipInfo) -> str:
    """Return a member's name. macOS writes names in UTF-8 without saying so, and zipfile assumes code page 437."""
    name = member.filename
    return _comparable(name if member.flag_bits & UTF8_FLAG else decode(name, name.encode("cp437"), "cp437").text)


def _comparable(name: str) -> str:
    return unicodedata.normalize("NFC", name.replace("\\", "/"))


def are_image_names(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(IMAGE_NAME.fullmatch(cell)) for cell in cells) > len(cells)


def table_among_images(source: Source, members: list[str]) -> tuple[Source, Folder]:
    """Return the one table of an archive that holds images, and the folder in which its names are found."""
    tables = [name for name in members if TABLE_NAME.fullmatch(name) and not CLUTTER.fullmatch(name)]
    if len(tables) != 1:
        held = f"{pluralise(len(tables), 'table')}, {format_names(tables)}" if tables else "no table"
        raise InputError(
            f"{source.name} holds images and {held}. Put in one CSV file, with a row for each image and a column of "
            "their file names."
        )
    with source.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
        member = archive.getinfo(tables[0])
        inside, name = posixpath.split(_name_of(member))
        return Source(name, archive.read(member), source.limits, source.encoding), ZipFolder((source,), inside)


def read_file(folder: Folder, name: str, limits: Limits) -> bytes:
    with folder.open(name) as stream:
        content = stream.read((most := BYTES_IN_PIXEL * limits.pixels) + 1)
    if len(content) > most:
        raise InputError(f"larger than {most // 10**6:,} MB")
    return content


def open_image(content: bytes, max_pixels: int = Limits.pixels) -> Image.Image:
    """Read an image's header alone. The message of an InputError completes "The file is"."""
    too_large = InputError(f"larger than {max_pixels / 10**6:g} million pixels")
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise InputError("not in PNG, JPEG, WebP, GIF, BMP or TIFF format") from error
    if image.width * image.height > max_pixels:
        raise too_large
    if image.mode in ("I", "F"):
        raise InputError("stored with 32 bits a channel, which have no fixed range")
    return image


def as_seen(image: Image.Image) -> Image.Image:
    """Decode an image to RGB as a viewer shows it: upright, and on white where it is transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # converting would clip every level above 255 to white
        if 0 < np.asarray(image).max() < 1 << 12:
            raise InputError("stored with 16 bits a channel but using 12 or fewer, which would look black")
        image = image.convert("I").point(lambda level: level / 257).convert("L")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def thumbnail_of(image: Image.Image) -> bytes:
    image.draft("RGB", (2 * THUMBNAIL_PIXELS,) * 2)  # a JPEG decodes much faster at a smaller size
    small, stream = as_seen(image), io.BytesIO()
    small.thumbnail((THUMBNAIL_PIXELS,) * 2)
    small.info.clear()  # a comment in the file must not travel with a saved study
    small.save(stream, "JPEG", quality=80)
    return stream.getvalue()
