"""The one exception that means "the input is at fault, and here is what to do"."""


class DialdocError(Exception):
    """Bad input or settings. The message names the file or option and the cause."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise DialdocError(message)
