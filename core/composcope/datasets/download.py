"""Fetching one file: checked against its checksum, and only then given its name."""

from dataclasses import dataclass
from pathlib import Path

from composcope.errors import certificate_fault
from composcope.progress import Progress

TIMEOUT_SECONDS = 30
CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class RemoteFile:
    path: str  # inside a data folder
    url: str
    checksum: str | None  # "sha256:..." or "md5:..."; None where the origin's is not known


class DownloadError(Exception):
    """Why a file did not arrive. The caller knows the remedy."""


def fetch(file: RemoteFile, folder: Path, progress: Progress) -> None:
    """Put the file in the folder, unless an intact copy is there. A failure leaves nothing behind."""
    import pooch
    import requests

    target = folder / file.path

    def stream(url: str, partial: str, _: object) -> None:
        # pooch's own downloader can neither report to a callback nor be cancelled.
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response, Path(partial).open("wb") as output:
            response.raise_for_status()
            length = response.headers.get("content-length", "")
            total = int(length) if length.isdecimal() else 0
            for chunk in response.iter_content(CHUNK_BYTES):
                output.write(chunk)
                done = response.raw.tell()  # as sent, which may be compressed
                progress(f"Downloading {target.name} (kB)", done // 1000, max(done, total) // 1000)

    pooch.get_logger().setLevel("WARNING")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        pooch.retrieve(file.url, file.checksum, target.name, target.parent, downloader=stream)
    except requests.HTTPError as error:
        raise DownloadError(f"the server answered {str(error).partition(' ')[0]}") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise DownloadError("the download was cut off") from error
    except requests.RequestException as error:
        raise DownloadError(certificate_fault(error, "REQUESTS_CA_BUNDLE") or "the server cannot be reached") from error
    except ValueError as error:
        raise DownloadError("what arrived does not match its checksum, and was discarded") from error
    except OSError as error:
        raise DownloadError(f"{target.parent} cannot be written ({error.strerror})") from error
