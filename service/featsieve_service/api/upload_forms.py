"""The three bodies of `POST /v1/datasets`: a form with a file, a table as JSON, and JSON that names a `source`."""

from pydantic import Field, field_validator
from pydantic_core import from_json

from featsieve.data.reading import JsonTable, ReadOptions
from featsieve.types import Model
from featsieve.wire.models import Ttl
from featsieve.wire.tags import Tags

LONGEST_NAME = 255
_LONGEST_SOURCE = 2000


class Labelling(Model):
    """What a caller says of a dataset that has no bearing on how it is read."""

    name: str | None = Field(default=None, max_length=LONGEST_NAME)
    """What to call the dataset. By default, the file's name."""
    ttl: Ttl | None = None
    """Delete the dataset after this many seconds, or as soon after as no job uses it. By default it is kept."""
    tags: Tags = Field(default_factory=dict)
    """Your own short texts by name, as a JSON object such as `{"run": "nightly"}`. Lists filter by them."""

    @field_validator("tags", mode="before")
    @classmethod
    def _from_a_form(cls, tags: object) -> object:
        try:
            return from_json(tags) if isinstance(tags, str) else tags
        except ValueError:
            raise ValueError('it must be a JSON object, such as {"run": "nightly"}') from None


class _FileField(Model):
    file: bytes = Field(json_schema_extra={"format": "binary"})
    """The table: delimited text, xlsx, xls, ods, Parquet, ARFF, LIBSVM, JSON, SPSS, Stata or SAS. It may be gzipped,
    or the one table in a zip archive."""


class _SourceField(Model):
    source: str | None = Field(default=None, min_length=1, max_length=_LONGEST_SOURCE)
    """A file or a partitioned folder for the service to read: a path, or an address such as `s3://bucket/folder`. It
    must lie under a prefix that the operator has put in FEATSIEVE_SOURCES."""


class FileUpload(Labelling, ReadOptions, _FileField):
    """A table as a file. Most files need only `target`."""


class SourceUpload(Labelling, ReadOptions, _SourceField):
    """A table that the service reads from where it lies."""


class JsonUpload(SourceUpload, JsonTable):
    """A table as JSON: `features`, `X` and `y`, or `records` and `target`; or else the `source` to read one from."""
