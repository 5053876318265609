"""The message that dialdoc's teachers send."""

from typing import Any

from parlai.core.message import Message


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
