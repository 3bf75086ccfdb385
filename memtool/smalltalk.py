"""Prompts that only keep a conversation going, known without loading anything."""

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


def is_smalltalk(prompt: str) -> bool:
    if len(prompt) > 80:
        return False
    rest = prompt if prompt.isascii() else re.sub(_CHINESE, " ", prompt)
    return _WORDS.issuperset("".join(c if c.isalnum() else " " for c in rest.lower()).split())
