"""Limits on the size of a study, whether it comes from a file or from Python. docs/limits.md lists the same figures."""

from dataclasses import dataclass

from composcope.errors import InputError

LINE_BYTES = 4 << 20


def require_at_most(name: str, count: int, limit: int, what: str, *, so_far: bool = False) -> None:
    if count > limit:
        amount = f"too many {what}" if so_far else f"{count:,} {what}"
        raise InputError(f"{name} has {amount}, and the limit is {limit:,}. Use a smaller part of it.")


@dataclass(frozen=True)
class Limits:
    """The size limits. Each Source has a set, which applies to everything that is read from it."""

    entities: int = 1_000_000
    dimensions: int = 16_384
    values: int = 500_000_000
    attributes: int = 5_000
    images: int = 50_000
    pixels: int = 64_000_000  # of one image
    upload_bytes: int = 1 << 30
    unpacked_bytes: int = 8 << 30

    @property
    def long_form_rows(self) -> int:
        return 5 * self.entities

    def require_matrix_fits(self, name: str, rows: int, width: int, *, so_far: bool = False) -> None:
        require_at_most(name, rows, self.entities, "entities", so_far=so_far)
        require_at_most(name, width, self.dimensions, "dimensions")
        require_at_most(name, rows * width, self.values, "values", so_far=so_far)

    def require_attributes_fit(self, name: str, rows: int, width: int) -> None:
        """Check the shape of an attribute matrix. The limit on values is checked later, as it counts only non-zeros."""
        require_at_most(name, rows, self.entities, "entities")
        require_at_most(name, width, self.attributes, "attribute columns")

    def require_table_fits(self, name: str, rows: int, width: int, max_rows: int, *, so_far: bool = False) -> None:
        if width > self.dimensions + self.attributes + 16:
            raise InputError(
                f"{name} has {width:,} columns. The limits are {self.dimensions:,} dimensions and {self.attributes:,} "
                "attribute columns. Export fewer, with one row for each entity."
            )
        if rows > max_rows:
            raise InputError(
                f"{name} has more than {max_rows:,} rows, and the limit is {self.entities:,} entities. "
                "Export a smaller part of it."
            )
        require_at_most(name, rows * max(width - 16, 1), self.values, "values", so_far=so_far)
