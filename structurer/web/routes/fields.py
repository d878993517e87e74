"""What several endpoints' parameters share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from structurer.web.settings import PAGE_ITEMS

Limit = Annotated[int, Field(ge=0, le=PAGE_ITEMS)]
Offset = Annotated[int, Field(ge=0, le=2**31)]
Name = Annotated[str, Field(max_length=10_000)]
Names = Annotated[list[Name], Field(max_length=PAGE_ITEMS)]


class Body(BaseModel):
    """A misspelt field would otherwise be dropped in silence."""

    model_config = ConfigDict(extra="forbid")


class Matching(Body):
    """What decides, beside keywords and their tags, which documents match."""

    not_in: Names = Field(default_factory=list, description="Anywhere but in these tags.")
    where: Names = Field(default_factory=list, description="Conditions on columns, such as price<=120.")
    exact: bool = False
    stem: bool = False
