"""The base of every table in study.toml."""

from typing import Annotated, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
)

Texts = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _a_flag_is_no_number(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
            raise ValueError("this key does not take true or false")
        return value


class EngineSection(Section):
    """What browser and API engines have in common."""

    preset: Annotated[str, StringConstraints(to_lower=True)] | None = None
    pause_seconds: float = Field(default=1, ge=0)
    timeout_seconds: float = Field(default=180, gt=0)
    daily_cap: int | None = Field(default=None, ge=1)
