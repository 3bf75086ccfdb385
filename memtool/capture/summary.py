"""A hand-off for the next conversation, built from this one's own lines."""

from collections.abc import Iterable, Sequence

from memtool.capture.rules.patterns import Cue, bare, plain
from memtool.capture.turns import USER, Turn, masked
from memtool.smalltalk import is_smalltalk
from memtool.text import is_chinese, sentences, shorten

_BEFORE_NEW_TOPIC = 3  # prompts
_HEADINGS = {
    False: ("Hand-off: ", "Asked:", "Done:", "Open:"),
    True: ("交接：", "最近的要求：", "已完成：", "未完成："),
}
_DONE = Cue(r"""
    ^(?:i (?:have )?)?(?:\w{2,}ed|wrote|built|made|set|ran|split|rewritten)
    pass(?:es)?|(?:is|are) done|now \w+s
    已[^知]|[好完]了|完成|通过
""")
_OPEN = Cue(r"""
    to-?do|still|remain\w*|not yet|next steps?|next,|left to|later|tomorrow|blocked|pending
    (?:have|has) not|unfinished|follow[- ]up
    还[没差需要剩未]|尚未|未完成|待[办定做]|下一步|接下来|回头|明天
""")
_NEW_TOPIC = Cue(r"""
    (?:new|different|another|next|separate) (?:topic|subject)|switch(?:ing)? (?:gears|topics?)
    chang\w+ (?:the )?(?:topic|subject)|moving on|let us move on|on another note|unrelated
    换一?个?话题|另一件事|说点别的|下一个(?:话题|任务)|新话题
""")


def prompts(turns: Sequence[Turn]) -> list[Turn]:
    """The user's turns that say something."""
    return [turn for turn in turns if turn.role == USER and not is_smalltalk(turn.text)]


def is_due(turns: Sequence[Turn], after: int) -> bool:
    asked = prompts(turns)
    later = asked[_BEFORE_NEW_TOPIC:]
    return len(asked) >= after or any(_NEW_TOPIC(plain(t.text[:80])) for t in later)


def build(turns: Sequence[Turn]) -> str:
    """What was asked, what was done and what is open, the latest of each."""
    turns = [masked(turn) for turn in turns]
    asked = [said for t in prompts(turns) if (said := bare(" ".join(sentences(t.text))))]
    if not asked:
        return ""
    lines = [(turn.role, line) for turn in turns for line in sentences(turn.text)]
    unfinished = [line for _, line in lines[-30:] if _OPEN(plain(line))]
    role, last = lines[-1]
    if last.endswith(("?", "？")) or (role == USER and not is_smalltalk(last)):
        unfinished.append(last)
    replies = [line for role, line in lines if role != USER and len(line.encode()) > 15]
    done = [line for line in replies if _DONE(plain(line)) and not _OPEN(plain(line))]
    title, *headings = _HEADINGS[is_chinese("".join(asked[-3:]))]
    sections = _latest(asked[1:], 3), _latest(done, 5), _latest(unfinished, 3)
    listed = [f"{h}\n{items}" for h, items in zip(headings, sections, strict=True) if items]
    return "\n\n".join([title + shorten(asked[0], 100), *listed])


def _latest(lines: Iterable[str], count: int) -> str:
    return "\n".join(f"- {shorten(line, 140)}" for line in list(dict.fromkeys(lines))[-count:])
