"""The operator's settings, each from the environment variable FEATSIEVE_<NAME>."""

import ipaddress
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import ByteSize, DirectoryPath, Field, HttpUrl, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

if TYPE_CHECKING:
    from featsieve.data.reading import Limits

Size = Annotated[ByteSize, Field(gt=0)]
# Azure writes container@account. There is no room for a password or a query, so the address can be shown.
_BUCKET = re.compile(r"(s3|gs|az|abfss?)://[\w.-]+(@[\w.-]+\.net)?(/[^?#@]*)?", re.ASCII)


class StartError(Exception):
    """The service cannot start. The message is for the operator."""


class Settings(BaseSettings):
    """docs/deploying.md says what each means."""

    model_config = SettingsConfigDict(env_prefix="FEATSIEVE_", env_ignore_empty=True, frozen=True)

    log_level: Literal["debug", "info", "warning", "error"] = "info"

    public_url: HttpUrl | None = None
    api_keys: Annotated[dict[str, str], NoDecode] = Field(default_factory=dict, repr=False)
    """Each key's tenant."""
    tenant_bytes: Size | None = None
    tenant_jobs: PositiveInt | None = None
    job_ttl: PositiveInt | None = None
    dataset_ttl: PositiveInt | None = None

    sources: Annotated[list[str], NoDecode] = Field(default_factory=list)
    """Where a dataset's `source` may lie, each as PREFIX or TENANT=PREFIX."""

    max_bytes: Size | None = None
    max_rows: PositiveInt | None = None
    max_columns: PositiveInt | None = None
    max_cells: PositiveInt | None = None
    max_categories: PositiveInt | None = None
    max_read_seconds: float = Field(default=120, gt=0)
    memory_limit: Size | None = None

    webhooks: bool = True
    webhook_allow: str = ""
    redis_memory: Size | None = None
    redis_disk: DirectoryPath | None = None
    storage: str | None = None

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: str) -> str:
        return level.lower()

    @field_validator("public_url")
    @classmethod
    def _host_and_prefix(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and not re.fullmatch(r"https?://[^/@]+(/[\w.~-]+)*/?", str(url), re.ASCII):
            raise ValueError("give a host and, if there is one, a path of letters, digits and _.~-, and nothing else")
        return url

    @field_validator("webhook_allow")
    @classmethod
    def _hosts_and_networks(cls, entries: str) -> str:
        for entry in entries.split(","):
            if "/" in entry:
                ipaddress.ip_network(entry.strip(), strict=False)
        return entries

    @field_validator("storage")
    @classmethod
    def _folder_or_bucket(cls, address: str | None) -> str | None:
        if address and "://" not in address:
            return str(Path(address).absolute())
        if address and not _BUCKET.fullmatch(address):
            raise ValueError("give a folder, or an address such as s3://bucket/prefix with no credentials in it")
        return address

    @field_validator("sources", mode="before")
    @classmethod
    def _split_at_commas(cls, value: str | list[str]) -> list[str]:
        entries = value.split(",") if isinstance(value, str) else value
        entries = [entry.strip() for entry in entries if entry.strip()]
        if entries:
            from featsieve.data.sources.addresses import check_entries

            check_entries(entries)
        return entries

    @field_validator("api_keys", mode="before")
    @classmethod
    def _parse_keys(cls, value: str | dict[str, str]) -> dict[str, str]:
        if isinstance(value, dict):
            return value
        tenants: dict[str, str] = {}
        for place, entry in enumerate(value.strip(", ").split(","), 1):
            parsed = re.fullmatch(r"([\w.@-]+):([!-~]+)", entry.strip(), re.ASCII)
            if not parsed:
                raise ValueError(f"entry {place} is not tenant:key, with a tenant of letters, digits and _.@-")
            if tenants.setdefault(parsed[2], parsed[1]) != parsed[1]:
                raise ValueError(f"entry {place} gives another tenant's key; each tenant needs its own")
        return tenants

    def table_limits(self) -> "Limits":
        from featsieve.data.reading import Limits

        given = {name: getattr(self, f"max_{name}") for name in Limits.model_fields}
        return Limits(**{name: int(limit) for name, limit in given.items() if limit})


def load_settings() -> Settings:
    """Raises StartError, which names each variable at fault and repeats no secret."""
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"FEATSIEVE_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise StartError("\n".join(faults).replace("Value error, ", "")) from None
