"""The PNPE_* environment variables."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

MEGABYTE = 1 << 20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PNPE_", env_ignore_empty=True, allow_inf_nan=False)

    data_dir: Path = Path("pnpe-data")
    database_url: str | None = Field(default=None, repr=False)
    api_key: SecretStr | None = None
    max_upload_mb: PositiveFloat = 512
    max_rows: PositiveInt = 20_000_000
    max_columns: PositiveInt = 50_000
    max_cells: PositiveInt = 200_000_000
    max_cell_bytes: PositiveInt = MEGABYTE
    memory_mb: PositiveInt | None = None
    threads: PositiveInt | None = None

    def for_child(self, database_url: str) -> dict[str, object]:
        """What a child process needs, as JSON."""
        return self.model_dump(mode="json", exclude={"api_key"}) | {"database_url": database_url}

    @property
    def max_upload_bytes(self) -> int:
        return int(self.max_upload_mb * MEGABYTE)
