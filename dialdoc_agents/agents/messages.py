"""The message that dialdoc's teachers send."""

from typing import Any

from parlai.core.message import Message

from dialdoc_agents.errors import DialdocError


class ExampleMessage(Message):
    """An ordinary message, plus the typed example as an attribute, so that displays and logs stay short."""

    example: Any

    @classmethod
    def of(cls, example: Any, **fields: Any) -> "ExampleMessage":
        message = cls(fields)
        message.example = example
        return message

    def copy(self) -> "ExampleMessage":
        return self.of(self.example, **self)


def example_in(message: Message) -> Any:
    if not isinstance(message, ExampleMessage):
        raise DialdocError("This agent needs one of dialdoc's tasks, such as -t doc2dial.")
    return message.example
