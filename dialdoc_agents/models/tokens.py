"""Tokenising without transformers."""

from tokenizers import Tokenizer

CHARACTERS_A_TOKEN = 20  # far above any real ratio; cutting text by it first bounds the work spent on a huge turn


def read_tokenizer(content: str) -> Tokenizer:
    """From the text of a tokenizer.json. It neither cuts nor pads, and a literal "[SEP]" or "</s>" stays text."""
    tokenizer = Tokenizer.from_str(content)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


def token_ids(tokenizer: Tokenizer, text: str) -> list[int]:
    return tokenizer.encode(text, add_special_tokens=False).ids
