"""The base of every table in study.toml."""

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class EngineSection(Section):
    """What browser and API engines have in common."""

    preset: str | None = None
    pause_seconds: float = Field(default=1, ge=0)
    timeout_seconds: float = Field(default=180, gt=0)
    daily_cap: int | None = Field(default=None, ge=1)
