"""The site's interface in each language. English phrases are their own keys."""

from collections.abc import Callable

Translate = Callable[..., str]

_CHINESE = {
    # Navigation
    "Memories": "记忆库",
    "Home": "首页",
    "Timeline": "时间线",
    "Browse": "浏览",
    "Archive": "归档",
    "Search": "搜索",
    "Switch to dark": "切换到深色",
    "Switch to light": "切换到浅色",
    "Built from commit {}": "根据提交 {} 生成",
    "Includes the private memories of {}": "包含 {} 的私人记忆",
    "Previous": "上一页",
    "Next": "下一页",
    "Page {} of {}": "第 {} 页，共 {} 页",
    # Home and listings
    "What was decided, and why": "定了什么，为什么",
    "{} current": "{} 条现行",
    "{} decisions": "{} 条决策",
    "{} in the archive": "{} 条已归档",
    "Projects": "项目",
    "Types": "类型",
    "Tags": "标签",
    "Global": "全局",
    "Recent changes": "最近变更",
    "Needs attention": "需要处理",
    "Nothing needs attention.": "没有需要处理的事项。",
    "Disputed": "有冲突",
    "Expired": "已过期",
    "Expiring soon": "即将过期",
    "Links that lead nowhere": "失效的链接",
    "All {}": "全部 {} 条",
    "Nothing here yet.": "这里还没有内容。",
    "Add a memory with": "添加记忆：",
    "Private memories are shown only with": "要显示私人记忆，请加上",
    "{} global memories also apply here": "另有 {} 条全局记忆同样适用",
    "Decisions, the latest first, with what each replaced.": (
        "按时间倒序排列的决策，以及各自替代了什么。"
    ),
    "These no longer apply. They are kept to show how things changed.": (
        "以下内容已不再适用，保留下来以便了解变化的经过。"
    ),
    "Decisions": "决策",
    "Facts": "事实",
    "Preferences": "偏好",
    "Summaries": "摘要",
    "Replaces": "替代了",
    "Replaced by": "已替代为",
    # A memory
    "decision": "决策",
    "fact": "事实",
    "preference": "偏好",
    "summary": "摘要",
    "current": "现行",
    "superseded": "已被替代",
    "archived": "已归档",
    "expired": "已过期",
    "high": "高",
    "normal": "普通",
    "low": "低",
    "important": "重要",
    "pinned": "置顶",
    "disputed": "有冲突",
    "(not published)": "（未公开）",
    "This memory was superseded.": "这条记忆已被替代。",
    "This memory is archived, and no longer applies.": "这条记忆已归档，不再适用。",
    "This memory has expired.": "这条记忆已过期。",
    "This memory has a rival, and which one holds is not settled.": (
        "这条记忆与另一条冲突，以哪条为准尚未确定。"
    ),
    "Current:": "现行版本：",
    "To keep this one:": "保留这一条：",
    "To keep them all:": "全部保留：",
    "How this changed": "演变过程",
    "this page": "本页",
    "More steps": "还有更多变更",
    "Links to": "链接到",
    "Linked from": "反向链接",
    "Details": "详情",
    "Importance": "重要性",
    "Created": "创建",
    "Updated": "更新",
    "Expires": "过期时间",
    "When it comes up": "何时出现",
    "When it came up": "曾在何时出现",
    "Pinned": "置顶",
    "At the start of every conversation": "每次对话开始时",
    "Cues": "触发场景",
    "Commands": "命令",
    "Guard": "拦截",
    "Forbid": "禁止的写法",
    "Each matching command or edit is held once": "每条匹配的命令或编辑会先被拦下一次",
    "Text as typed": "原文",
    "Code": "相关代码",
    "Verified at": "验证于",
    "Only for": "仅限用户",
    "Source": "来源",
    "Session": "会话",
    "File": "文件",
    # History
    "History": "历史",
    "add": "添加",
    "edit": "编辑",
    "rename": "重命名",
    "supersede": "被替代",
    "archive": "归档",
    "restore": "恢复",
    "delete": "删除",
    "break": "文件损坏",
    "changed by {}": "由 {} 变更",
    "added by {}": "由 {} 添加",
    # Errors
    "There is no such page.": "没有这个页面。",
    "The site cannot be built.": "无法生成站点。",
    "Open the address that memtool site serve printed.": "请打开 memtool site serve 输出的地址。",
    # Search
    "Search memories": "搜索记忆",
    "{} found": "找到 {} 条",
    "No memory has every word. The closest {}:": "没有记忆包含全部词语。最接近的 {} 条：",
    "Nothing found.": "没有找到。",
    "Show more": "显示更多",
}
_ENGLISH_SINGULARS = {
    "{} decisions": "{} decision",
    "{} global memories also apply here": "{} global memory also applies here",
}


def translator(language: str) -> Translate:
    """Return a function that puts an English phrase into this language, and fills its blanks."""

    def translate(phrase: str, *values: object) -> str:
        if language == "zh" and phrase in _CHINESE:
            phrase = _CHINESE[phrase]
        elif values == (1,):
            phrase = _ENGLISH_SINGULARS.get(phrase, phrase)
        if not values:  # the user's own site name comes here too, and may hold braces
            return phrase
        return phrase.format(*values)

    return translate
