"""The base of every table in study.toml."""

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _a_flag_is_no_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and "bool" not in str(cls.model_fields[info.field_name or ""].annotation):
            raise ValueError("this key does not take true or false")
        return value


class EngineSection(Section):
    """What browser and API engines have in common."""

    preset: str | None = None
    pause_seconds: float = Field(default=1, ge=0)
    timeout_seconds: float = Field(default=180, gt=0)
    daily_cap: int | None = Field(default=None, ge=1)
