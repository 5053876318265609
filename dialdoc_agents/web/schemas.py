"""The API's requests and responses."""

from pydantic import BaseModel, Field

from dialdoc_agents.common import limits
from dialdoc_agents.documents.structure import Kind


class Unit(BaseModel):
    text: str
    heading: bool
    page: int | None


class Block(BaseModel):
    kind: Kind
    first: int = Field(description="Its first unit, counted from the start of the document.")
    last: int
    level: int = Field(description="Of a heading, from 1; otherwise how many lists the block is inside.")
    marker: str = Field(description="An item's bullet, number or tick, with which its text starts.")
    group: int = Field(description="Shared by everything in one list or table.")
    cells: list[str]
    header: list[str]


class Excerpt(BaseModel):
    first: int = Field(description="The number of the first of `units` in its document.")
    units: list[Unit]
    blocks: list[Block]


class DocumentText(Excerpt):
    name: str
    length: int = Field(description="How many units the whole document has.")
    notes: list[str] = Field(description="What of the file could not be read.")


class Question(BaseModel):
    text: str = Field(min_length=1, max_length=limits.TURN_CHARACTERS)


class Place(BaseModel):
    document: int = Field(ge=0, description="An index into the conversation's documents.")
    first: int = Field(ge=0, description="The first unit.")
    last: int = Field(ge=0, description="The last unit.")


class RatingBody(BaseModel):
    right_span: bool | None = Field(None, description="Of a declined turn: whether declining was right.")
    good_reply: bool | None = None
    correction: Place | None = None
    no_answer: bool = Field(False, description="The documents have no answer to this question.")


class SavedRating(RatingBody):
    marked: str | None = Field(description="The text of `correction`.")


class AnswerBody(BaseModel):
    reply: str
    span: str | None = Field(description="Null when the assistant declines, or for small talk.")
    document: str | None
    start: int | None = Field(description="In Unicode code points of the document's text.")
    end: int | None
    confidence: float | None = Field(description="Null in a comparison, where it would tell the models apart.")
    heading: str | None
    page: int | None
    note: str | None
    place: Place | None
    runners_up: list[AnswerBody]
    declined: bool = False
    quote: Excerpt | None = Field(None, description="The reply with its structure, when it is a quote.")
    rating: SavedRating | None = None


class Turn(BaseModel):
    turn: int
    text: str
    answers: list[AnswerBody] = Field(description="One, or two in random order when models are being compared.")


class ConversationInfo(BaseModel):
    id: str = Field(description="A secret: whoever has it can use the conversation.")
    documents: list[str | None] = Field(description="The server's, then the uploads. A removed one leaves a null.")
    served: int = Field(description="How many of them are the server's.")
    skipped: list[str] = Field(description="The files and pages that could not be read.")
    turns: list[Turn]
    pending: str | None = Field(description="The question that is being answered, if any.")
    rating: bool = Field(description="Whether the server keeps a log, and so takes ratings.")
    formats: list[str] = Field(description="The suffixes of the files that can be uploaded.")
    upload_bytes: int = Field(description="The most that one may have.")


class Uploaded(ConversationInfo):
    added: int = Field(description="The upload's index in `documents`.")
