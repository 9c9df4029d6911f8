"""Give entities the images that a column names. Every file is checked before any is encoded."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar
from zipfile import BadZipFile

from composcope.errors import InputError, format_names, pluralise
from composcope.progress import Progress, silent
from composcope.readers.columns.annotated import AnnotatedTable
from composcope.readers.columns.options import ReadOptions, Role
from composcope.readers.files.images import ZipFolder, are_image_names, open_image, read_file, thumbnail_of
from composcope.readers.files.table import Column, Table
from composcope.study import Entities
from composcope.study.images import Image
from composcope.study.limits import require_at_most

MAX_LISTED = 30
NO_PARTS = "Parts (--parts) are texts, and cannot be added up to an image. Leave them out."

E = TypeVar("E", bound=Entities)


def likely_images(table: Table) -> list[str]:
    """List the columns whose cells look like the names of image files."""
    return [
        heading for heading, column in table.columns.items() if column.holds_text and are_image_names(column.sample())
    ]


def has_files(table: Table, heading: str) -> bool:
    """Check whether any of the first few files that a column names is there."""
    for name in table.columns[heading].sample(5):
        with suppress(OSError, RuntimeError, BadZipFile):  # zipfile raises the second for a password
            if table.folder is not None:
                table.folder.open(name).close()
                return True
    return False


def without_texts(annotated: AnnotatedTable, options: ReadOptions) -> AnnotatedTable:
    """Prepare a table whose images will be encoded. A text beside an image is then only a further column."""
    table, names = annotated.table, options.image_columns(annotated.table)
    if options.parts is not None:
        raise InputError(NO_PARTS)
    headings = [table.require(name) for name in names]
    if options.captions is not None and not len(headings) == len(set(headings)) == 3:
        raise InputError(f"The captions (--captions) are {format_names(names[1:])}. Name two columns: RIGHT,WRONG.")
    for heading in headings:
        if (is_empty := table.columns[heading].texts == "").any():
            place = annotated.place(int(is_empty.argmax()))
            raise InputError(f"{table.name}, {place}, has nothing under '{heading}'. Fill it in, or remove the row.")
    ignored: dict[str, Role] = dict.fromkeys(annotated.having("text"), "ignore")
    return replace(annotated, roles=annotated.roles | ignored)


def with_numbered_repeats(annotated: AnnotatedTable, column: str) -> AnnotatedTable:
    """If a table without ids repeats an image, give it the ids that `encode` gives, so that the two can be joined."""
    table, heading = annotated.table, annotated.table.find(column)
    if heading is None or annotated.having("id") or len(table.columns[heading].distinct[0]) == len(table):
        return annotated
    ids, name = Column.of(list(numbered(table.columns[heading].texts))), f"{heading} as id"
    return replace(
        annotated, table=replace(table, columns=table.columns | {name: ids}), roles=annotated.roles | {name: "id"}
    )


def with_images(entities: E, table: Table, column: str, progress: Progress = silent) -> E:
    """Read the file that each entity has in `column`. Entities without ids take their files' names."""
    names = entities.columns[column].tolist()
    images = read_images(names, table, progress)
    ids = {} if entities.has_ids else {"ids": list(numbered(names))}
    return entities.replace(images=images, **ids)


def read_images(names: list[str], table: Table, progress: Progress = silent) -> list[Image]:
    """Read the files with these names from the table's folder, or raise an error that lists every bad one."""
    folder, limits, distinct = table.folder, table.limits, list(dict.fromkeys(names))
    if folder is None:
        raise InputError(f"{table.name} came without its images. Upload them too, or one zip that holds both.")
    require_at_most(table.name, len(distinct), limits.images, "images")
    folder = folder.for_names(distinct) if isinstance(folder, ZipFolder) else folder
    images, faults = {}, defaultdict(list)
    for done, name in enumerate(distinct):
        progress("Checking the images", done, len(distinct))
        read = partial(read_file, folder, name, limits)
        try:
            content = read()
            thumbnail = thumbnail_of(open_image(content, limits.pixels))
            images[name] = Image(hashlib.sha256(content).hexdigest(), thumbnail, read)
        except FileNotFoundError:
            faults[f"missing from {folder}"].append(name)
        except PermissionError:
            faults["not open to you"].append(name)
        except InputError as problem:
            faults[str(problem)].append(name)
        except Exception:  # Pillow and zipfile answer damaged bytes with errors of every type
            faults["damaged or cut short"].append(name)
    if faults:
        listed = (
            f"{pluralise(len(files), 'is', 'are')} {fault}: {format_names(files, MAX_LISTED)}."
            for fault, files in faults.items()
        )
        raise InputError(
            f"{table.name} names {pluralise(len(distinct), 'image')}. Of those, {' '.join(listed)} "
            "Correct or save those files again, or remove their rows."
        )
    progress("Checking the images", len(distinct), len(distinct))
    return [images[name] for name in names]


def numbered(names: Iterable[str]) -> Iterator[str]:
    """Make ids of file names, by numbering those that repeat."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"
