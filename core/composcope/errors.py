"""InputError, which is the only error that users should see, and helpers for writing messages."""

import importlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from types import ModuleType

OUT_OF_MEMORY = (
    "There is not enough memory for this. Use fewer entities, attributes or dimensions, or close other programs."
)


class InputError(ValueError):
    """The data or settings cannot be used. The message says where the problem is and how to fix it.

    Word the fix so that it suits both the dashboard and the command line. Put any flag after it in brackets, as in
    "(--download)", which the dashboard removes.
    """


def without_flags(message: object) -> str:
    return re.sub(r" \(--[a-z-]+( [A-Z]+)?\)", "", str(message))


@contextmanager
def within_memory() -> Iterator[None]:
    """Turn running out of memory into an InputError. Use it as a context manager or a decorator."""
    try:
        yield
    except MemoryError as error:
        raise InputError(OUT_OF_MEMORY) from error
    except RuntimeError as error:  # PyTorch raises no MemoryError
        if re.search("DefaultCPUAllocator|out of memory", str(error)):
            raise InputError(OUT_OF_MEMORY) from error
        raise


def is_out_of_memory(error: Exception) -> bool:
    """Return whether this is a MemoryError, or the InputError that `within_memory` makes of one."""
    return isinstance(error, MemoryError) or str(error) == OUT_OF_MEMORY


def format_names(names: Iterable[object], limit: int = 5) -> str:
    """Quote the first few names for a message, and count the rest."""
    everything = [str(name) for name in names]
    shown = ", ".join(f"'{name[:60]}…'" if len(name) > 60 else f"'{name}'" for name in everything[:limit])
    rest = len(everything) - limit
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def abridge(note: str) -> str:
    """Shorten a "Left out ..." note to its first ten names, for display."""
    long_list = r"\A(Left out .*?: (?:'.*?', ){9}'.*?'), '.*'\.\Z"
    return re.sub(long_list, r"\1 and more. The JSON result lists them all (--json).", note, flags=re.DOTALL)


def pluralise(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def format_decimal(value: float, significant: int = 2) -> str:
    """Round to significant digits, and format without an exponent: 0.00007, not 7e-05."""
    return format(Decimal(f"{value:.{significant}g}"), ",f")


def printable(text: str) -> str:
    """Replace control characters with spaces, so that users' text cannot send commands to a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def certificate_fault(error: BaseException | None, variable: str = "SSL_CERT_FILE") -> str | None:
    """Explain the error and its fix if an untrusted certificate caused it, else return None.

    Each HTTP client wraps the SSL error in its own, so the whole chain of causes is searched.
    """
    import ssl

    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if error is None:
        return None
    return (
        f"the server's certificate is not trusted ({getattr(error, 'verify_message', error)}). If your network has "
        f"certificates of its own, set the environment variable {variable} to the file that holds them"
    )


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say in one line how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"This needs the package {module.partition('.')[0]}. {how_to_install(extra)}") from error


def how_to_install(extra: str) -> str:
    if extra == "gensim":  # not an extra: it is installed with Composcope on every Python that it supports
        return "gensim is built for Python 3.11 to 3.13. With one of those, run: pip install gensim"
    if extra == "parsing":
        return (
            'In the Composcope folder, run pip install ".[parsing]" and then: python -m spacy download en_core_web_sm'
        )
    builds = "PyTorch is not built for Intel Macs or Windows on Arm. Elsewhere, in" if extra == "models" else "In"
    return f'{builds} the Composcope folder, run: pip install ".[{extra}]"'


def decimal(value: float) -> str:
    """Format at full precision without an exponent: 0.00005, not 5e-05."""
    return format(Decimal(repr(float(value))).normalize(), "f")
