"""Prompts that only keep a conversation going, recognised without the index or the model."""

import re

_WORDS = frozenset(
    """a again agreed ahead all alright and awesome bye carry continue cool correct do done exactly
    fine go good got great hello hey hi hm hmm it k keep going lgtm looks lot makes much nah next
    nice no nope now ok okay on perfect please proceed right sense so sounds stop sure thank thanks
    that thx ty very wait works y yeah yep yes you yup""".split()  # noqa: SIM905
)
_CHINESE = (
    "没问题|可以|继续|谢谢|多谢|感谢|收到|明白|知道|同意|你好|不错|辛苦|等等"
    "|[好行嗯哦对是的了吧啊呀哈请]"
)
_MAX_LENGTH = 80


def is_smalltalk(prompt: str) -> bool:
    """Return whether the prompt has no word but those above."""
    if len(prompt) > _MAX_LENGTH:
        return False
    if not prompt.isascii():
        prompt = re.sub(_CHINESE, " ", prompt)
    return _WORDS.issuperset(re.findall(r"[^\W_]+", prompt.lower()))
