// Written by `memtool setup opencode`, which replaces any change made here.
// It gives OpenCode's events to memtool's hook, in the shape that Claude Code uses.
import { execFile } from "node:child_process"

const COMMAND = ["memtool"]
const BEFORE = ["bash", "edit", "multiedit", "write", "patch", "apply_patch"]
const AFTER = ["bash", "read", "edit", "write", "apply_patch"]

export const Memtool = async ({ client, directory }) => {
  const parents = new Map() // of each conversation that got a prompt; only subagents have one

  // Whatever goes wrong, the conversation goes on without an answer.
  const hook = async (name, session, fields = {}) => {
    const parent = parents.get(session)
    const who = parent ? { session_id: parent, agent_id: session } : { session_id: session }
    try {
      const output = await new Promise((resolve) => {
        const child = execFile(COMMAND[0], COMMAND.slice(1), { timeout: 3000 }, (_, text) => resolve(text))
        child.stdin.on("error", () => {})
        child.stdin.end(JSON.stringify({ hook_event_name: name, cwd: directory, ...who, ...fields }))
      })
      const reply = JSON.parse(output)
      if (reply.systemMessage) {
        client.tui.showToast({ body: { message: reply.systemMessage, variant: "info" } }).catch(() => {})
      }
      return reply.hookSpecificOutput ?? {}
    } catch {
      return {}
    }
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!parents.has(sessionID)) {
        const session = await client.session.get({ path: { id: sessionID } }).catch(() => ({}))
        parents.set(sessionID, session.data?.parentID)
      }
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      const text = (await hook("UserPromptSubmit", sessionID, { prompt })).additionalContext
      if (text && parts.length) {
        const id = `${parts.at(-1).id}m` // parts are sorted by id
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
      }
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!BEFORE.includes(tool)) return
      const answer = await hook("PreToolUse", sessionID, { tool_name: tool, tool_input: args })
      if (answer.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason)
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!AFTER.includes(tool)) return
      const error = result.metadata?.exit ? result.output : ""
      const answer = await hook("PostToolUse", sessionID, { tool_name: tool, tool_input: args, error })
      if (answer.additionalContext) result.output += `\n\n${answer.additionalContext}`
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") await hook("PreCompact", event.properties.sessionID)
    },
    dispose: async () => {
      const own = [...parents.keys()].filter((session) => !parents.get(session))
      await Promise.all(own.map((session) => hook("SessionEnd", session)))
    },
  }
}
