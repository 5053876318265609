"""What dialdoc's agents make of a task's messages."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from parlai.core.message import Message
from parlai.core.opt import Opt
from parlai.core.teachers import create_task_agent_from_taskname
from parlai.tasks.tasks import ids_to_tasks


class ExampleMessage(Message):
    """An observed message, with what the agent read from it and from the earlier ones of its episode."""

    example: Any

    @classmethod
    def of(cls, example: Any, message: Message) -> ExampleMessage:
        observed = cls(message)
        observed.example = example
        return observed

    def copy(self) -> ExampleMessage:
        return self.of(self.example, self)


def task_names(opt: Opt, split: str) -> list[str]:
    return str(ids_to_tasks((opt.get("evaltask") if split != "train" else None) or opt["task"])).split(",")


def teacher_for(opt: Opt, task: str, split: str) -> Any:
    """One that serves the split once, in order."""
    datatype = "train:ordered" if split == "train" else split
    return create_task_agent_from_taskname(Opt(opt, task=task, datatype=datatype, batchsize=1))[0]


def messages_of(teacher: Any, limit: int | None = None) -> Iterator[Message]:
    """A whole split, after any mutators, and without augmentation."""

    def acts() -> Iterator[Message]:
        while not teacher.epoch_done():
            yield teacher.act()

    messages = teacher.plain_messages() if hasattr(teacher, "plain_messages") else acts()
    return islice((message for message in messages if not message.get("batch_padding")), limit)
