// opencode 2.x

const OWN_TOOLS = "opencode_tools"
const OWN_TOOLS_HINT = "When you create a worktree outside the current working directory"
// 2.x shows the person nothing without a message for the model. This one is left out of requests.
const SHOWN = "(TokenEconomizer showed the user a note.)"
const BUFFER_TOKENS = 16_000
const BUFFER_SHARE = 0.15
// At a limit, 2.x has no room to ask for a summary from the cache and sends everything afresh. So
// the bridge asks for a compaction at the budget, and the limit lies this far above as a backstop.
const BACKSTOP_TOKENS = 15_000
const CONNECT_MS = 15_000

// 2.x compacts at the lower of `limit.input` and `limit.context`, less a buffer.
function limitModels(models, budget) {
  const input = Math.ceil(Math.max(budget + BUFFER_TOKENS, budget / (1 - BUFFER_SHARE)))
  for (const { providerID, id, limit } of budget ? models.list() : [])
    if (input < (limit.input || limit.context))
      models.update(providerID, id, (model) => (model.limit = { ...model.limit, input }))
}

// What 2.x settles for a whole folder, by the registry that holds it. Nothing that one of the
// plans needs is taken away.
function folderState(plans) {
  const pruned = (plans[0].pruned ?? []).filter((name) =>
    plans.every((p) => p.pruned?.includes(name)),
  )
  const research = plans.find((plan) => plan.research)?.research
  return {
    mcp: named({ pruned }, "mcp:"),
    tool: { gauge: plans.some((plan) => plan.gauge_tool), bare: pruned.includes(OWN_TOOLS) },
    model: plans[0].budget ?? 0,
    skill: research,
    agent: research?.agent_name ? research : undefined,
  }
}

async function registries(ctx, sessions, plan) {
  let state = folderState([plan])
  const show = (sessionID, description) =>
    ctx.session.synthetic({ sessionID, text: SHOWN, description, resume: false })
  const changes = {
    mcp(servers) {
      for (const [name] of servers.list())
        if (state.mcp.includes(sanitized(name))) servers.update(name, (s) => (s.disabled = true))
    },
    tool(tools) {
      for (const { id, options } of state.tool.bare ? tools.list() : [])
        if (options?.namespace === "opencode") tools.remove(id)
      if (!state.tool.gauge) return
      tools.add({
        name: GAUGE,
        description: GAUGE_TEXT,
        input: { type: "object", properties: {} },
        options: { codemode: false },
        execute: async (_, { sessionID }) => ({
          content: (await safe(sessions.command)(sessionID, "context --json")) ?? "",
        }),
      })
    },
    model: (models) =>
      limitModels(models, state.model && state.model + (ctx.session.compact ? BACKSTOP_TOKENS : 0)),
    skill(skills) {
      const {
        skill_name: id,
        skill_description: description,
        skill_body: content,
      } = state.skill ?? {}
      if (id && !skills.get(id))
        skills.add({ id, name: id, description, content, path: skillFile(state.skill) })
    },
    agent(agents) {
      const {
        agent_name: id,
        agent_description: description,
        agent_prompt: system,
      } = state.agent ?? {}
      if (!id || agents.get(id)) return
      agents.update(id, (agent) => {
        Object.assign(agent, { mode: "subagent", description, system })
        for (const action of ["edit", "shell", "subagent", "skill", "execute", "opencode_*"])
          agent.permissions.push({ action, resource: "*", effect: "deny" })
      })
    },
    command: (commands) =>
      commands.add({
        name: "te",
        description: COMMAND_TEXT,
        execute: safe(async ({ sessionID, prompt }) =>
          show(sessionID, await sessions.command(sessionID, prompt.text)),
        ),
      }),
  }
  for (const [name, change] of Object.entries(changes))
    await safe(() => ctx[name].transform((editor) => void safe(change)(editor)))()

  return {
    show,
    async follow(plans) {
      const before = state
      state = folderState(plans)
      for (const name in state)
        if (JSON.stringify(state[name]) !== JSON.stringify(before[name])) await ctx[name].reload()
    },
  }
}

const isSummary = ({ type, status }) => type === "compaction" && status === "completed"

function resultsOf(messages) {
  // The model gets all the results of one response as one message.
  const opens = ({ role }, index) => role !== "tool" || messages[index - 1]?.role !== "tool"
  let age = messages.filter(opens).length
  return messages.flatMap((message, index) => {
    if (opens(message, index)) age -= 1
    return (message.role === "tool" ? message.content : []).flatMap((part, place) => {
      const { type, value } = part.result ?? {}
      const plain = type === "text" || (type === "content" && value.every((b) => b.type === "text"))
      if (!plain || KEPT_WHOLE.includes(part.name)) return []
      const set = (text) => {
        const masked = { ...part, result: { type: "text", value: text } }
        messages[index] = { ...message, content: messages[index].content.with(place, masked) }
      }
      return [{ id: part.id, age, text: type === "text" ? value : textOf(value), set }]
    })
  })
}

async function pluginV2(ctx) {
  const base = { cwd: ctx.location.directory, version: ctx.app.version }
  const data = (reply) => reply.data ?? reply
  const sessions = tracker(base, {
    info: async (sessionID) => data(await ctx.session.get({ sessionID })),
    show: (sessionID, text) => folder.show(sessionID, text),
    models: async () => data(await ctx.model.list()),
  })
  const loaded = (await ask("load", base, PROMPT_MS)).plan ?? {}
  const folder = await registries(ctx, sessions, loaded)
  const outer = new Map() // Code Mode's inner calls fire the tool hooks under its own id

  // A note for after a compaction stays behind the summary, in every request and after a restart.
  async function anchor(session, messages) {
    const key = `anchor/${session.id}`
    if (session.head !== messages[0].id) {
      session.head = messages[0].id
      const stored = data(await ctx.session.context({ sessionID: session.id }))
      const summary = stored.findLast(isSummary)
      session.anchor = summary && (await ctx.storage.get(key))
      if (summary && session.anchor?.id !== summary.id) {
        session.anchor = { id: summary.id, text: (await sessions.compacted(session)) ?? "" }
        await ctx.storage.set(key, session.anchor)
      }
    }
    const text = session.anchor?.text
    if (text) messages.splice(1, 0, { role: "user", content: [{ type: "text", text }] })
  }

  const shape = (working) =>
    safe(async (request) => {
      const rest = request.messages.filter((m) => m.role !== "user" || textOf(m.content) !== SHOWN)
      // Providers refuse a request that ends with the model's own words.
      if (!working || (rest.length && rest.at(-1).role !== "assistant")) request.messages = rest
      const session = await sessions.open(request.sessionID)
      await sessions.start(session.root)
      const { tools, messages } = request
      if (working) session.agent = request.agent
      for (const name in tools) if (hidesTool(session, name)) delete tools[name]
      for (const name of tools.subagent ? named(session.root.plan, "agent:") : [])
        tools.subagent.description = without(
          `${tools.subagent.description}\n`,
          `- ${name}: `,
          "\n",
        ).trimEnd()
      request.system = request.system
        .filter(({ text }) => !(hidesTool(session, OWN_TOOLS) && text.startsWith(OWN_TOOLS_HINT)))
        .map((part) => ({ ...part, text: withoutSkills(part.text, session, "id") }))
      if (session !== session.root) return
      Object.assign(session, { model: request.model.id, provider: request.model.providerID })
      if (working) session.request = { system: textOf(request.system), tools }
      await safe(anchor)(session, messages)
      if (session.standing) request.system.push({ type: "text", text: session.standing })
      if (!session.plan.masking) return
      // The event with the last response's size may come only after this request has gone.
      const stored = data(await ctx.session.context({ sessionID: session.id }))
      const since = stored.findLast(isSummary)?.time.created ?? 0
      const last = stored.findLast((m) => m.type === "assistant" && m.tokens)
      session.tokens = last?.time.created > since ? last.tokens : undefined
      await sessions.mask(session, resultsOf(messages), working)
    })
  await ctx.session.hook("context", shape(true))
  for (const name of ["compaction", "generate"]) await ctx.session.hook(name, shape(false))

  const listServers = async () => data(await ctx.mcp.list())
  async function names() {
    const nested = data(await ctx.tool.list())
      .filter(({ options }) => options?.namespace && options.codemode !== false)
      .map(({ name, description, input, options }) => ({ name, description, input, ...options }))
    const servers = (await listServers()).map(({ name }) => sanitized(name))
    return { servers, nested: nested.filter(({ namespace }) => servers.includes(namespace)) }
  }

  async function stop(session) {
    if (!session?.busy) return
    const { system, tools = {} } = session.request ?? {}
    const listed = Object.entries(tools).map(([name, tool]) => ({ name, ...tool }))
    const offer = system && { ...(await safe(names)()), system, tools: listed }
    session.request = undefined
    await sessions.stop(session, () => offer)
  }

  await ctx.session.hook(
    "prompt",
    safe(async ({ sessionID, prompt }) => {
      const session = await sessions.open(sessionID)
      if (isResearcher(session)) {
        const { plan, provider } = session.root
        const model = researchModel(plan.research.model, provider, data(await ctx.model.list()))
        const { providerID, id } = model ?? {}
        if (model) await ctx.session.switchModel({ sessionID, model: { providerID, id } })
      }
      if (session !== session.root) return
      const text = await sessions.prompt(session, prompt.text)
      if (text) await ctx.session.synthetic({ sessionID, text, resume: false })
      const others = [...sessions.known.values()].filter((other) => other.busy && other !== session)
      await folder.follow([session, ...others].map(({ plan }) => plan))
      if (!SETUP.report) return
      // 2.x does not wait for its MCP servers, and a measurement must.
      const deadline = Date.now() + CONNECT_MS
      do await new Promise((resolve) => setTimeout(resolve, 300))
      while (
        Date.now() < deadline &&
        (await listServers()).some((s) => s.status?.status === "pending")
      )
      await new Promise((resolve) => setTimeout(resolve, 300))
      report(await names())
    }),
  )

  await ctx.session.hook(
    "experimental.idle",
    safe(({ sessionID }) => stop(sessions.known.get(sessionID))),
  )

  // After a call, so that another request is sure to follow. `tokens` is a step behind by then, and
  // lacks the results of this step and of the one before.
  const compactIfDue = safe(async (session, result) => {
    const { input = 0, output = 0, cache: { read = 0, write = 0 } = {} } = session.tokens ?? {}
    const size = input + output + read + write
    if (size !== session.step?.size) session.step = { size, chars: 0, last: session.step?.chars ?? 0 }
    const { step } = session
    step.chars += result.length
    const due = size > 0 && size + (step.last + step.chars) / 4 >= (session.plan.budget || Infinity)
    const asked = session.overBudget
    session.overBudget = due
    if (due && !asked) await ctx.session.compact({ sessionID: session.id })
  })

  await ctx.tool.hook(
    "execute.before",
    safe(({ id, tool }) => {
      if (tool === "execute") outer.set(id, tool)
    }),
  )
  await ctx.tool.hook(
    "execute.after",
    safe(async (call) => {
      const { tool, id, input, result, error } = call
      if (outer.has(id) && tool !== "execute") return
      outer.delete(id)
      const content = error ? error.message : (result.content ?? [])
      const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content
      const texts = blocks.filter((block) => block.type === "text").map((block) => block.text)
      const fields = {
        tool,
        id,
        input,
        texts,
        failed: Boolean(error),
        ...outcome(result?.metadata),
      }
      const session = await sessions.open(call.sessionID)
      const answer = await sessions.send(session, "call", fields)
      await compactIfDue(session, answer.replacement ?? texts.join(""))
      if (answer.replacement == null && !answer.context) return
      const changed = answered(blocks, answer, !error && result.metadata?.truncated === undefined)
      if (error) call.error = new error.constructor({ ...error, message: textOf(changed) })
      else call.result = { ...result, content: changed }
    }),
  )

  // Every folder's plugin gets every folder's events: only sessions that hooks saw here count.
  const onEvent = safe(async ({ type, data: { sessionID, tokens } }) => {
    if (type === "session.deleted") await ctx.storage.remove(`anchor/${sessionID}`)
    const session = sessions.known.get(sessionID)
    if (!session) return
    if (type === "session.step.ended") session.tokens = tokens
    if (type === "session.execution.interrupted") session.interrupted = true
    if (type === "session.execution.interrupted" || type === "session.execution.failed")
      await stop(session)
  })
  safe(async () => {
    for await (const event of ctx.event.subscribe()) onEvent(event)
  })()

  const hook = (name, work) => ctx.session.hook(name, safe(work))
  await attachLevers("v2", { ctx, hook, sessions }, loaded)

  return safe(sessions.end)
}
