"""The PNPE_* environment variables."""

import ipaddress
import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from pnpe.tables.options import MEGABYTE, Limits


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def host_name(host: str) -> str:
    """A `Host` header without its port."""
    return re.sub(r":\d*$", "", host.lower())


def _check_database_url(text: str) -> None:
    """No message quotes the URL, or what a parser said of it: any part may be a misplaced password."""
    forms = "give postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE"
    if not re.match(r"postgres(ql)?(\+\w+)?://|sqlite(\+pysqlite)?:///(?!:memory:)[^?]", text):
        raise ValueError(forms)
    if re.match(r"postgres[^:]*://[^:/]*:[^@]*@[^=]*@", text):
        raise ValueError("write an @ in the password as %40")
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ValueError(f"its host or port cannot be read; {forms}") from None
    if "uri" in url.query:
        raise ValueError(forms)
    if not url.database:
        raise ValueError(f"it names no database; {forms}")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PNPE_", env_ignore_empty=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    data_dir: Path = Path("pnpe-data")
    database_url: str | None = Field(default=None, repr=False)
    api_key: SecretStr | None = None
    predict_key: SecretStr | None = None
    allow_no_key: bool = False
    allowed_hosts: Annotated[list[str], NoDecode] = []
    max_upload_mb: PositiveFloat = 512
    max_rows: PositiveInt = 20_000_000
    max_columns: PositiveInt = 50_000
    max_cells: PositiveInt = 200_000_000
    max_cell_bytes: PositiveInt = MEGABYTE
    max_predict_rows: PositiveInt = 100_000
    max_explain_seconds: PositiveFloat = 300
    max_grid_size: PositiveInt = 400
    max_queued_jobs: PositiveInt = 1000
    memory_mb: PositiveInt | None = None
    threads: PositiveInt | None = None
    max_attempts: PositiveInt = 5
    cache_mb: PositiveFloat = 1024
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: str | None) -> str | None:
        if url is not None:
            _check_database_url(url)
        return url

    @field_validator("log_level", "log_format", mode="before")
    @classmethod
    def _any_case(cls, word: str) -> str:
        return word.lower()

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _from_commas(cls, hosts: object) -> object:
        return list(map(host_name, hosts.replace(",", " ").split())) if isinstance(hosts, str) else hosts

    @field_validator("api_key", "predict_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not re.fullmatch(r"\S(.*\S)?", key.get_secret_value()):
            raise ValueError("a key is one line, with no space at either end")
        return key

    @field_validator("predict_key")
    @classmethod
    def _is_a_second_key(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if key is not None and info.data.get("api_key") in (None, key):
            raise ValueError("this key may only predict, so set PNPE_API_KEY too, to another key")
        return key

    def for_child(self, database_url: str) -> dict[str, object]:
        """What a child process needs, as JSON."""
        return self.model_dump(mode="json", exclude={"api_key", "predict_key"}) | {
            "database_url": database_url
        }

    @property
    def max_upload_bytes(self) -> int:
        return int(self.max_upload_mb * MEGABYTE)

    @property
    def limits(self) -> Limits:
        sizes = self.max_upload_bytes, self.max_rows, self.max_columns, self.max_cells, self.max_cell_bytes
        return Limits(*sizes, advice="Send less, or raise PNPE_{limit}.")
