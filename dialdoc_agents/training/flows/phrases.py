"""Words a step as a user or an agent might. Like people, it keeps only some of the document's words."""

import random
import re

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from dialdoc_agents.models.response.wording import condition_in, polish, question_for

_FIRST_PERSON = {"you are": "I am", "you're": "I'm", "you were": "I was", "your": "my", "yours": "mine", "you": "I"}
_YOU = re.compile(rf"(?i)(\b(?:to|for|with|from|by|of|help|give|tell|send) )?\b({'|'.join(_FIRST_PERSON)})\b")
_MODAL = re.compile(r"(?i)\byou(?:'ll| will)? (can|may|must|should|need to|have to)(?: also)? (.+)")
_OPENINGS = ("", "", "", "", "ok, ", "and ", "Thanks. ", "Hi, ", "I see. ", "One more thing: ")
_TOPIC = ("I need information about {}", "Tell me about {}", "What about {}?", "I have a question on {}")
_CASE = ("What if {}?", "What happens if {}?", "{}. What should I do?", "what can I do if {}", "{}, is that a problem?")
_MAY = ("Can I {}?", "How do I {}?", "Is it possible to {}?", "I want to {}")
_MUST = ("Do I have to {}?", "Do I need to {}?", "Should I {}?")
_FACT = ("What about {}?", "What should I know about {}?", "Is there anything on {}?", "can you explain {}")
_OFFER = ("Do you want to know about {}?", "Are you interested in {}?", "Would you like information on {}?")
_CHECK = ("Does this apply to you: {}?", "Is this your case: {}?", "{}?")
_ANSWERS = {
    True: ("Yes", "yes", "Yes, please.", "Yes, I do.", "That's right", "Sure", "Yes, that is my case.", "yeah"),
    False: ("No", "no", "No, thanks.", "No, I don't.", "Not really", "I'm afraid not", "That's not my case.", "nope"),
}


def _as_user(text: str) -> str:
    return _YOU.sub(lambda m: (m[1] or "") + ("me" if m[1] and m[2] == "you" else _FIRST_PERSON[m[2].lower()]), text)


class Phrases:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng

    def _clause(self, text: str) -> str:
        """The start of a text, up to its first break."""
        words = re.split(r"[,.;:?!](?:\s|$)", text)[0].split()[: self._rng.randint(5, 12)] or text.split()[:1]
        while len(words) > 1 and words[-1].lower() in ENGLISH_STOP_WORDS:
            words.pop()
        return " ".join(words)

    def _topic(self, text: str) -> str:
        """A phrase that runs over a few neighbouring content words."""
        words = max(re.split(r"[,.;:?!](?:\s|$)", text)[:2], key=len).lower().split()
        content = [at for at, word in enumerate(words[:20]) if word not in ENGLISH_STOP_WORDS and "'" not in word]
        if not content:
            return text.rstrip(",.;:?!")
        size = min(len(content), self._rng.randint(3, 5))
        start = self._rng.randrange(len(content) - size + 1)
        return " ".join(words[content[start] : content[start + size - 1] + 1])

    def _asked(self, frames: tuple[str, ...], part: str) -> str:
        return self._rng.choice(_OPENINGS) + self._rng.choice(frames).format(_as_user(part))

    def raising(self, condition: str) -> str:
        if body := condition_in(condition):
            return self._asked(_CASE, self._clause(body))
        if condition.endswith("?"):
            return self._asked(("{}", "I was wondering: {}"), condition.lower())
        return self._asked(_TOPIC, self._topic(condition))

    def wanting(self, solution: str) -> str:
        if (match := _MODAL.search(solution)) and self._rng.random() < 0.8:
            return self._asked(_MAY if match[1].lower() in ("can", "may") else _MUST, self._clause(match[2]))
        return self._asked(_FACT, self._topic(solution))

    def asking(self, condition: str, *, heading: bool) -> str:
        if condition.endswith("?"):
            return self._rng.choice(("Do you want to know {}", "Is your question: {}")).format(condition.lower())
        if heading:
            return self._rng.choice(_OFFER).format(self._topic(condition))
        return question_for(condition) or self._rng.choice(_CHECK).format(self._clause(condition))

    def answering(self, *, yes: bool) -> str:
        return self._rng.choice(_ANSWERS[yes])

    @staticmethod
    def giving(solution: str) -> str:
        return polish(solution)
