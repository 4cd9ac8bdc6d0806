"""Fresh digits for each attempt."""

import secrets
from collections.abc import Sequence

from doorward.media import DIGITS, Words

PROMPT_DIGITS = 4
REMEMBERED_PROMPTS = 20


def fresh_prompt(recent: Sequence[Sequence[str]]) -> Words:
    """Draw digits that no answer to a `recent` prompt (oldest first) comes close to.

    A recording with one wrong digit is the hardest to refuse, so a prompt differs in two places from
    each recent one, and in three from the last. That rules out at most 1,226 of the 10,000.
    """
    while True:
        words = tuple(secrets.choice(DIGITS) for _ in range(PROMPT_DIGITS))
        differences = [
            sum(new != old for new, old in zip(words, earlier, strict=True))
            for earlier in recent[-REMEMBERED_PROMPTS:]
        ]
        if not differences or (min(differences) >= 2 and differences[-1] >= 3):
            return words
