"""Tell whether a memory is personal. Such a memory goes to a team only when the user says so."""

import re

from memtool.format.memory import Memory

# How the user likes to be answered: "reply to me in Chinese", 回答要简短.
_ANSWERS = (
    r"\b(?:answer|reply to|respond to|tell|ask|call|address|talk to|explain\w* (?:\w+ )?to) me\b"
    r"|\b(?:my|your) (?:answers|replies|responses|explanations)\b"
    r"|\bi (?:\w+ )?(?:prefer|like|dislike|hate|want)\b|\bthe user (?:prefers|likes|wants)\b"
    r"|(?:回答|回复|告诉|叫|称呼|提醒|问)我(?!们)|我(?:更|比较|不)?(?:喜欢|偏好|习惯|希望)"
)
_ONESELF = (
    r"\b(?:i|me|my|mine|user|answers?|repl(?:y|ies)|respon(?:d|ses)|explain|explanations?|tone"
    r"|concise|brief(?:ly)?|terse|verbose|emojis?|chat|summar\w+)\b"
    r"|我(?!们)|回答|回复|答复|解释|语气|简洁|简短|啰嗦|总结|交流"
)
_THE_WORK = (
    r"\b(?:we|our|team|repo\w*|project|code\w*|commits?|branch\w*|main|merg\w+|push\w*|prs?|tests?"
    r"|deploy\w*|releases?|builds?|ci|lint\w*|migrations?|apis?|database|files?|functions?"
    r"|imports?|install\w*|packages?|dependenc\w+|tabs|indent\w*|logs?|use)\b"
    r"|我们|咱们|团队|项目|仓库|代码|提交|分支|测试|部署|发布|接口|数据库|依赖|日志|统一|使用"
)


def is_personal(memory: Memory) -> bool:
    """A preference counts as personal unless it is plainly about the work and nothing else."""
    text = memory.full_text.lower()
    if memory.user or memory.session_only or re.search(_ANSWERS, text, re.ASCII):
        return True
    about_the_work = memory.paths or re.search(_THE_WORK, text, re.ASCII)
    about_oneself = re.search(_ONESELF, text, re.ASCII)
    return memory.type == "preference" and bool(about_oneself or not about_the_work)
