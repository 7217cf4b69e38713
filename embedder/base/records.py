"""The base classes of everything that is stored as JSON."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable data that is checked when it is read from JSON."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class OpenRecord(Record):
    """Keeps the fields that it does not know, so that nothing of a later version is lost."""

    model_config = ConfigDict(extra="allow")
