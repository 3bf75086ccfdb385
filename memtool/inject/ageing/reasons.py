"""Why a memory is probably false, or is no longer followed by the code."""

from typing import Literal, NamedTuple

Kind = Literal[
    "renamed", "removed", "elsewhere", "value", "rewritten", "unbuilt", "outdated", "broken"
]

_WORDING = {
    "en": {
        "renamed": "`{name}` is now `{detail}`",
        "removed": "`{name}` is gone",
        "elsewhere": "`{name}` is not on this branch",
        "value": "`{name}` no longer has {detail}",
        "rewritten": "the code with `{name}` was rewritten",
        "unbuilt": "`{detail}` was written later, without `{name}`",
        "outdated": "{detail}",
        "since": "{}, since {}",
        "stale caution": "stale: {}",
        "broken caution": "still holds, but commit {commit} broke it: {detail}",
    },
    "zh": {
        "renamed": "`{name}` 已改名为 `{detail}`",
        "removed": "`{name}` 已不存在",
        "elsewhere": "当前分支没有 `{name}`",
        "value": "`{name}` 的值不再是 {detail}",
        "rewritten": "用到 `{name}` 的代码已被改写",
        "unbuilt": "`{detail}` 是后来写的，其中没有 `{name}`",
        "outdated": "{detail}",
        "since": "{}（自 {} 起）",
        "stale caution": "可能过时：{}",
        "broken caution": "仍然有效，但提交 {commit} 违背了它：{detail}",
    },
}


class Reason(NamedTuple):
    """`name` is a file or an identifier, and `commit` is the one that made the change, if known.

    The kinds `outdated` and `broken` come from the model, whose own sentence is the `detail`.
    """

    kind: Kind
    name: str = ""
    detail: str = ""
    commit: str = ""

    def sentence(self, language: str = "en") -> str:
        """Return the reason as the user is told it."""
        words = _WORDING[language]
        if self.kind == "broken":
            return words["broken caution"].format(commit=self.commit[:7], detail=self.detail)
        sentence = words[self.kind].format(name=self.name, detail=self.detail)
        if self.commit:
            return words["since"].format(sentence, self.commit[:7])
        return sentence

    def caution(self, language: str) -> str:
        """Return the reason as it goes with the memory in a block."""
        if self.kind == "broken":  # the memory is right, so it must not be called stale
            return self.sentence(language)
        return _WORDING[language]["stale caution"].format(self.sentence(language))
