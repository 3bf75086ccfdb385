"""The tags that mark text in a conversation as not the user's own words.

A name that ends in `*` stands for every tag that starts with it.
"""

# Clients send these as prompts, although nobody typed them.
MACHINE_PROMPTS = (
    "task-notification",
    "subagent_notification",
    "teammate-message",
    "system-reminder",
    "command-name",
    "command-message",
    "command-args",
    "local-command-*",
    "bash-*",
)

# Blocks that memtool, other memory tools and clients inject. They get pasted into rule files too.
INJECTED = ("memory-context", "claude-mem-context", "system-reminder")

NOT_THE_USERS = (
    *MACHINE_PROMPTS,
    *INJECTED,
    # Context from hooks and from the client
    "mem",
    "hook_context",
    "user-prompt-submit-hook",
    "session_context",
    "environment_context",
    "user_instructions",
    "system_instruction",
    "skill",
    "channel",
    "turn_aborted",
    "qwen:*",
    # Files that the user only pointed at
    "ide_selection",
    "ide_opened_file",
    "attached_files",
    "additional_data",
    "file_content",
    "file_contents",
    "attachment",
    "attachments",
    # A model's reasoning, and tools
    "think",
    "thinking",
    "tool_call",
    "tool_result",
    "tool_response",
    "tool_output",
    "function_results",
    "user_shell_command",
)


def is_machine_prompt(prompt: str) -> bool:
    return any(prompt.startswith("<" + name.removesuffix("*")) for name in MACHINE_PROMPTS)


def pattern(names: tuple[str, ...]) -> str:
    """Return a regular expression that matches any of these names."""
    return "|".join(names).replace("*", r"[\w-]+")
