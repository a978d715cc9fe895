// TokenEconomizer's bridge for opencode 1.x and 2.x. `te setup` writes this file and
// `te uninstall` removes it. It reports to te-hook and applies the answers; without an answer it
// changes nothing.
import { spawn } from "node:child_process"
import fs from "node:fs"
import path from "node:path"

// Never cleared: instructions, the person's answers and subagents' reports.
const KEPT_WHOLE = ["skill", "question", "task", "subagent"]
// `hook` is te-hook's path, and `via` the words that go before it on Windows. A copy made for one
// measurement has a fixed `plan` instead, and a `report` file for what only a plugin can see.
const SETUP = __SETUP__
const HOOK_MS = 15_000
const PROMPT_MS = 60_000
const PAUSE_MS = 60_000
const MAX_SESSIONS = 200
const GAUGE = "context_status"
const GAUGE_TEXT = "Report how full the context is."
const COMMAND_TEXT = "TokenEconomizer: status, report, session, limits, config, or any te command"
const READ_ONLY = ["read", "grep", "glob", "list", "webfetch", "websearch", "invalid"]
const SMALL_FAMILIES = ["claude-haiku", "gpt-mini", "gemini-flash"]
const SKILLS_OPEN = "Skills provide specialized instructions and workflows"

const active = () => (SETUP.hook ? !process.env.TE_SIDECALL && fs.existsSync(SETUP.hook) : true)

// opencode turns an exception in a hook into a failed call or turn.
const safe =
  (work) =>
  async (...values) => {
    try {
      return await work(...values)
    } catch {}
  }

// Each file in `levers/` follows the bridge and calls `lever(key, { v1, v2 })`. Either function gets
// `sessions`, `loaded` (the folder's setting) and `value(session)` (a session's, or undefined).
// `v1` also gets `client`, and returns hooks. `v2` gets `ctx` and `hook(name, work)`, for a session
// hook. A lever's hooks run after the bridge's own, and what they throw is ignored.
const levers = new Map()
const lever = (key, lines) => levers.set(key, lines)

async function attachLevers(line, given, plan) {
  const attached = []
  for (const [key, lines] of levers) {
    const value = (session) => session.root.plan.settings?.[key]
    attached.push(await safe(() => lines[line]?.({ ...given, value, loaded: plan?.settings?.[key] }))())
  }
  return attached
}

let pausedUntil = 0

function ask(event, payload, limit = HOOK_MS) {
  if (!SETUP.hook) return Promise.resolve({ plan: SETUP.plan })
  if (Date.now() < pausedUntil) return Promise.resolve({})
  return new Promise((resolve) => {
    const options = { cwd: payload.cwd, stdio: ["pipe", "pipe", "ignore"], detached: true }
    const [program, ...words] = [...(SETUP.via ?? []), SETUP.hook, "opencode", event]
    const child = spawn(program, words, { ...options, windowsHide: true })
    const chunks = []
    const timer = setTimeout(() => {
      pausedUntil = Date.now() + PAUSE_MS // so that a stuck hook does not delay every call
      resolve("")
      child.kill("SIGKILL")
    }, limit)
    const finish = () => {
      clearTimeout(timer)
      resolve(Buffer.concat(chunks).toString())
    }
    child.on("error", finish).on("close", finish)
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  })
    .then((text) => JSON.parse(text) ?? {})
    .catch(() => ({}))
}

// The window of each of one provider's models, by id.
const windowsOf = (models, provider) =>
  Object.fromEntries(models.filter((m) => m.providerID === provider).map((m) => [m.id, m.limit.context]))

// What both lines keep about a folder's sessions. `host` has `info(id)`, a session's record,
// `show(id, text)`, which tells the person, and `models()`.
function tracker(base, host) {
  const known = new Map()

  async function open(id) {
    if (known.has(id)) return known.get(id)
    const info = await host.info(id)
    const parent = info.parentID && (await open(info.parentID))
    if (known.has(id)) return known.get(id)
    const session = {
      id,
      agent: info.agent,
      rules: info.permission,
      plan: {},
      queue: Promise.resolve(),
    }
    session.root = parent ? parent.root : session
    const oldest = known.size >= MAX_SESSIONS && [...known.values()].find((old) => !old.busy)
    if (oldest) known.delete(oldest.id)
    known.set(id, session)
    return session
  }

  // One conversation's events go out in order, also those of handlers that opencode does not await.
  function send(session, event, fields = {}, limit = HOOK_MS) {
    const { root } = session
    if (event === "call" && !root.busy && session === root) {
      if (root.interrupted) return Promise.resolve({}) // what the person stopped ends after its turn
      root.busy = true // a background job has woken the agent
    }
    const own = session === root ? { tokens: root.tokens } : { agent: session.agent || "subagent" }
    const payload = { ...base, session: root.id, model: root.model, ...own, ...fields }
    root.queue = root.queue.then(async () => {
      if (root.provider && root.provider !== root.listed) {
        root.listed = root.provider
        payload.offered ??= await safe(async () => windowsOf(await host.models(), root.provider))()
      }
      const answer = await ask(event, payload, limit)
      if (answer.notices) await safe(() => host.show(root.id, answer.notices.join("\n")))()
      return answer
    })
    return root.queue
  }

  return {
    known,
    open,
    send,
    // A resume fires nothing, so a session starts with the first prompt or request that is seen.
    async start(session) {
      if (session.started) return
      session.started = true
      const { plan = {}, standing } = await send(session, "start", {}, PROMPT_MS)
      Object.assign(session, { plan, standing })
    },
    async prompt(session, text) {
      const first = !session.started
      Object.assign(session, { started: true, busy: true, interrupted: false })
      const answer = await send(session, "prompt", { text, first }, PROMPT_MS)
      if (first) Object.assign(session, { plan: answer.plan ?? {}, standing: answer.standing })
      return answer.context
    },
    async compacted(session) {
      session.tokens = undefined
      const answer = await send(session, "compacted")
      // Without a plan nobody answered, and the start context stays as it was.
      if (answer.plan) session.standing = answer.standing
      return answer.context
    },
    // `results` have `id`, `age`, `text` and `set(text)`. An edit of history is never stored.
    async mask(session, results, working = true) {
      const past = results.map(({ id, age, text }) => ({ id, age, chars: text.length }))
      // A request for a summary repeats the masks, and is no moment for new ones.
      const answer = working ? await send(session, "history", { results: past }) : {}
      session.masking = answer.masking ?? session.masking
      if (!session.masking) return
      const { ids, keep_chars, marker } = session.masking
      const half = Math.floor(keep_chars / 2)
      const masked = new Set(ids)
      for (const { id, text, set } of results)
        if (masked.has(id) && text.length > keep_chars + marker.length)
          set((text.slice(0, half) + marker + text.slice(text.length - half)).toWellFormed())
    },
    async stop(session, offer) {
      if (!session?.busy) return
      session.busy = false
      const fields = { interrupted: session.interrupted, tokens: undefined, offer: offer?.() }
      await send(session, "stop", fields)
    },
    async command(id, text) {
      const fields = { ...base, session: (await open(id)).root.id, text }
      const { reply } = await ask("command", fields, PROMPT_MS)
      return reply ?? "TokenEconomizer did not answer. Run `te doctor` in a terminal."
    },
    end: () => Promise.all([...known.values()].filter((s) => s.started).map((s) => send(s, "end"))),
  }
}

const sanitized = (name) => name.replace(/[^a-zA-Z0-9_-]/g, "_")
const textOf = (blocks) =>
  blocks
    .filter((b) => b.type === "text")
    .map((b) => b.text)
    .join("\n")
const named = (plan, kind) =>
  (plan.pruned ?? []).filter((name) => name.startsWith(kind)).map((name) => name.slice(kind.length))
const isResearcher = (session) =>
  session !== session.root &&
  Boolean(session.agent) &&
  session.agent === session.root.plan.research?.agent_name

function hidesTool(session, name) {
  const { plan } = session.root
  if (isResearcher(session)) return !READ_ONLY.includes(name)
  if (name === GAUGE) return !plan.gauge_tool || session !== session.root
  return (plan.pruned ?? []).includes(name)
}

function without(text, open, close) {
  const start = text.indexOf(open)
  const end = start < 0 ? -1 : text.indexOf(close, start)
  return end < 0 ? text : text.slice(0, start) + text.slice(end + close.length)
}

// `tag` is the element that opens a skill's entry in the system prompt.
function withoutSkills(text, session, tag) {
  if (hidesTool(session, "skill")) return without(text, SKILLS_OPEN, "</available_skills>")
  const cut = (rest, name) => without(rest, `  <skill>\n    <${tag}>${name}</${tag}>`, "</skill>\n")
  return named(session.root.plan, "skill:").reduce(cut, text)
}

// A result's blocks after an answer. opencode may yet cut a long one's end, so a note then leads.
function answered(blocks, answer, uncut) {
  const replacement = { type: "text", text: answer.replacement }
  const kept =
    answer.replacement == null ? blocks : [replacement, ...blocks.filter((b) => b.type !== "text")]
  if (!answer.context) return kept
  const note = { type: "text", text: answer.context }
  return uncut && textOf(kept).length > 2000 ? [note, ...kept] : [...kept, note]
}

const outcome = ({ exit, status, error, toolCalls, outputPath } = {}) => ({
  exit,
  status,
  error,
  outputPath,
  toolCalls: toolCalls?.map(({ tool }) => ({ tool })),
})

// The wanted model if it is available, or with none named the newest small one of `provider`.
function researchModel(wanted, provider, models) {
  const own = models.filter((model) => model.providerID === provider)
  if (wanted)
    return (
      models.find((m) => `${m.providerID}/${m.id}` === wanted) ?? own.find((m) => m.id === wanted)
    )
  const released = (model) => new Date(model.release_date ?? model.time?.released ?? 0)
  own.sort((one, other) => released(other) - released(one))
  return SMALL_FAMILIES.map((family) => own.find((m) => m.family === family)).find(Boolean)
}

// opencode reads a skill from a folder, which is kept beside te-hook's own.
function skillFile({ skill_name, skill_description, skill_body }) {
  const root = SETUP.hook ? path.join(SETUP.hook, "../..") : path.dirname(SETUP.report)
  const file = path.join(root, "opencode-skills", skill_name, "SKILL.md")
  const head = `name: ${skill_name}\ndescription: ${JSON.stringify(skill_description)}`
  const text = `---\n${head}\n---\n${skill_body}\n`
  if (!fs.existsSync(file) || fs.readFileSync(file, "utf8") !== text) {
    fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 })
    fs.writeFileSync(`${file}.${process.pid}`, text, { mode: 0o600 })
    fs.renameSync(`${file}.${process.pid}`, file)
  }
  return file
}

const report = (names) => SETUP.report && fs.writeFileSync(SETUP.report, JSON.stringify(names))

export default {
  id: SETUP.id,
  server: async (ctx) => (active() && (await safe(pluginV1)(ctx))) || {},
  // 1.x calls this too, with a smaller context.
  setup: async (ctx) => (ctx.session?.hook && active() ? safe(pluginV2)(ctx) : undefined),
}
