"""Where a table lies, and whether that is within the places that an operator has opened."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath
from urllib.parse import unquote

from featsieve.errors import TableError

# Those that both obstore and Polars know.
_STORES = ("s3", "s3a", "gs", "az", "abfs", "abfss")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://(.*)", re.DOTALL)
# Azure writes container@account.
_BUCKET = re.compile(r"\w[\w.@-]*", re.ASCII)
_TENANTS_PREFIX = re.compile(r"([\w.@-]+)=(.+)", re.ASCII)


class SourceRefusedError(TableError):
    """The source is outside the prefixes that its reader may use."""


@dataclass(frozen=True)
class Address:
    """A file or a folder, spelled in the one way that lets two be compared."""

    bucket: str | None
    """Such as `s3://tables`. None for a path on this machine."""
    segments: tuple[str, ...]
    """Of the key; or of the absolute path, with its links and `..` resolved."""

    @staticmethod
    def of(source: str) -> "Address":
        if "\0" in source:
            raise TableError("A `source` cannot hold a NUL character.")
        written = _SCHEME.fullmatch(source)
        if not written or written[1] == "file":
            return Address(None, Path(os.path.realpath(written[2] if written else source)).parts)
        scheme = written[1]
        bucket, _, key = written[2].partition("/")
        # The address is not quoted back, as someone may have put a password in it.
        if scheme not in _STORES or not _BUCKET.fullmatch(bucket):
            raise TableError(
                "A `source` is a path, or an address such as s3://bucket/folder, gs://bucket/folder or "
                "az://container/folder, with no credentials in it."
            )
        key = key.rstrip("/")
        segments = tuple(key.split("/")) if key else ()
        # A store or a proxy on the way may resolve these, even where they are escaped.
        if "" in segments or {".", ".."} & set(re.split(r"[/\\]", unquote(key))):
            raise SourceRefusedError("An address in an object store cannot have `.`, `..` or `//` in its path.")
        return Address(f"{scheme}://{bucket}", segments)

    @property
    def path(self) -> str:
        """On this machine, or within its bucket."""
        return "/".join(self.segments) if self.bucket else str(PurePath(*self.segments))

    def is_within(self, prefix: "Address") -> bool:
        """By whole segments, so that /data does not open /database."""
        return self.bucket == prefix.bucket and self.segments[: len(prefix.segments)] == prefix.segments


def is_address(source: str) -> bool:
    """Whether it starts with a scheme such as s3://, and so is no plain path."""
    return _SCHEME.fullmatch(source) is not None


def prefixes_for(tenant: str, entries: Iterable[str]) -> list[str]:
    """Those of FEATSIEVE_SOURCES that this tenant may read under. An entry is PREFIX or TENANT=PREFIX."""
    owned = map(_owner_and_prefix, entries)
    return [prefix for owner, prefix in owned if owner in (None, tenant)]


def check_entries(entries: Iterable[str]) -> None:
    """Raises ValueError for an entry of FEATSIEVE_SOURCES that cannot be a prefix."""
    for place, entry in enumerate(entries, 1):
        _, prefix = _owner_and_prefix(entry)
        advice = (
            f"entry {place} is not PREFIX or TENANT=PREFIX, with an absolute path or an address such as s3://bucket"
        )
        try:
            address = Address.of(prefix)
        except TableError:
            raise ValueError(advice) from None
        if not address.bucket and not os.path.isabs(prefix.removeprefix("file://")):
            raise ValueError(advice)


def _owner_and_prefix(entry: str) -> tuple[str | None, str]:
    owned = _TENANTS_PREFIX.fullmatch(entry)
    return (owned[1], owned[2]) if owned else (None, entry)


def check_allowed(address: Address, prefixes: Iterable[str] | None, what: str = "That `source`") -> None:
    """With None for `prefixes`, anything is. The refusal is the same whether or not the address exists."""
    if prefixes is not None and not any(address.is_within(Address.of(prefix)) for prefix in prefixes):
        raise SourceRefusedError(
            f"{what} is not under a prefix that FEATSIEVE_SOURCES opens to you. Ask the operator to add one, or "
            "upload the table."
        )
