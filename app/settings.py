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
    memory_mb: PositiveInt | None = None
    threads: PositiveInt | None = None

    @property
    def max_upload_bytes(self) -> int:
        return int(self.max_upload_mb * MEGABYTE)
