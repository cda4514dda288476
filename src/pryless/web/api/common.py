"""What the API's operations share."""

from typing import Annotated, Any, Generic, TypeVar

from ninja import Field, Schema
from pydantic import ConfigDict

T = TypeVar("T")
Json = dict[str, Any]
Text = Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*$")]


class Body(Schema):
    # A misspelt field must not be passed over.
    model_config = ConfigDict(extra="forbid")


class Slice(Schema):
    limit: int = Field(100, ge=1, le=10_000)
    offset: int = Field(0, ge=0, le=2**31)

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class Listing(Schema, Generic[T]):
    items: list[T]
    count: int = Field(description="How many match in all, whatever the limit.")
