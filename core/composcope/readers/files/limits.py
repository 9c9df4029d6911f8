"""How much the readers take. docs/formats.md states the same figures."""

from composcope.errors import InputError

ENTITIES = 1_000_000
DIMENSIONS = 16_384
VALUES = 500_000_000
ATTRIBUTES = 5_000
UPLOAD_BYTES = 1 << 30

LONG_FORM_ROWS = 5 * ENTITIES
TABLE_COLUMNS = DIMENSIONS + ATTRIBUTES + 16
UNPACKED_BYTES = 8 << 30
LINE_BYTES = 4 << 20


def require_at_most(name: str, count: int, most: int, what: str, *, so_far: bool = False) -> None:
    if count > most:
        amount = f"too many {what}" if so_far else f"{count:,} {what}"
        raise InputError(f"{name} has {amount}, and the limit is {most:,}. Export a smaller part of it.")


def require_matrix_fits(name: str, rows: int, width: int, *, so_far: bool = False) -> None:
    require_at_most(name, rows, ENTITIES, "entities", so_far=so_far)
    require_at_most(name, width, DIMENSIONS, "dimensions")
    require_at_most(name, rows * width, VALUES, "values", so_far=so_far)


def require_table_fits(name: str, rows: int, width: int, most_rows: int, *, so_far: bool = False) -> None:
    if width > TABLE_COLUMNS:
        raise InputError(
            f"{name} has {width:,} columns. The limits are {DIMENSIONS:,} dimensions and {ATTRIBUTES:,} "
            "attribute columns. Export fewer, with one row for each entity."
        )
    if rows > most_rows:
        raise InputError(
            f"{name} has more than {most_rows:,} rows, and the limit is {ENTITIES:,} entities. "
            "Export a smaller part of it."
        )
    require_at_most(name, rows * max(width - 16, 1), VALUES, "values", so_far=so_far)


def tighten_for_classroom() -> None:
    """Thirty visitors share one computer's memory and time. This holds for the rest of the process."""
    global ENTITIES, DIMENSIONS, VALUES, ATTRIBUTES, UPLOAD_BYTES, LONG_FORM_ROWS, TABLE_COLUMNS, UNPACKED_BYTES
    ENTITIES, DIMENSIONS, VALUES, ATTRIBUTES = 3_000, 1_024, 1_500_000, 200
    UPLOAD_BYTES, UNPACKED_BYTES = 10 << 20, 40 << 20
    LONG_FORM_ROWS, TABLE_COLUMNS = 5 * ENTITIES, DIMENSIONS + ATTRIBUTES + 16
