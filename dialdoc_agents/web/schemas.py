"""The API's requests and responses."""

from pydantic import BaseModel, Field

from dialdoc_agents.common import limits


class ConversationInfo(BaseModel):
    id: str = Field(description="A secret: whoever has it can use the conversation.")
    documents: list[str]
    rating: bool = Field(description="Whether the server keeps a log, and so takes ratings.")


class Unit(BaseModel):
    text: str
    heading: bool
    page: int | None


class DocumentText(BaseModel):
    name: str
    units: list[Unit]


class Question(BaseModel):
    text: str = Field(min_length=1, max_length=limits.TURN_CHARACTERS)


class Place(BaseModel):
    document: int = Field(ge=0, description="An index into the conversation's documents.")
    first: int = Field(ge=0, description="The first unit.")
    last: int = Field(ge=0, description="The last unit.")


class AnswerBody(BaseModel):
    reply: str
    span: str | None = Field(description="Null when the assistant declines, or for small talk.")
    document: str | None
    start: int | None = Field(description="In Unicode code points of the document's text.")
    end: int | None
    confidence: float
    heading: str | None
    page: int | None
    place: Place | None
    runners_up: list["AnswerBody"]


class Turn(BaseModel):
    turn: int
    answers: list[AnswerBody] = Field(description="One, or two in random order when models are being compared.")


class RatingBody(BaseModel):
    right_span: bool | None = None
    good_reply: bool | None = None
    correction: Place | None = None
