// opencode 1.x

const OUTPUT_TOKENS = 32_000
const RESERVED_TOKENS = 20_000
const HEALTH = "/global/health"
const ownLimits = new WeakMap()

const modelsV1 = async (client) =>
  (await client.config.providers()).data.providers.flatMap(({ models }) => Object.values(models))

// 1.x compacts at `limit.input` less a reserve. It reads that from the object that hooks are given.
function applyBudget(model, budget, config) {
  if (!ownLimits.has(model)) ownLimits.set(model, model.limit)
  const limit = ownLimits.get(model)
  const cap = Number(process.env.OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX) || OUTPUT_TOKENS
  const output = Math.min(limit.output, cap) || cap
  const reserved = config.compaction?.reserved ?? Math.min(RESERVED_TOKENS, output)
  const usual = limit.input ? limit.input - reserved : limit.context - output
  const usersOwn = config.provider?.[model.providerID]?.models?.[model.id]?.limit?.input
  model.limit =
    budget && budget < usual && !usersOwn ? { ...limit, input: budget + reserved } : limit
}

// What 1.x settles once for each process. It only ever adds "deny": an "allow" would come after
// the user's own rules, and so beat them.
function configure(config, plan) {
  ;(config.command ??= {}).te ??= { description: COMMAND_TEXT, template: COMMAND_TEXT }
  const agents = named(plan, "agent:")
  const rules = [config.permission, config.agent?.build?.permission]
  // One more rule would bring back a `task` tool that the user's rules take away.
  const ruled = rules.some((set) => typeof set === "string" || set?.task || set?.["*"] === "deny")
  if (agents.length && !ruled) {
    const build = ((config.agent ??= {}).build ??= {})
    const task = Object.fromEntries(agents.map((name) => [name, "deny"]))
    build.permission = { ...build.permission, task }
  }
  const { research } = plan
  if (!research) return
  const folder = path.dirname(skillFile(research))
  config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), folder] }
  if (research.agent_name)
    (config.agent ??= {})[research.agent_name] ??= {
      mode: "subagent",
      description: research.agent_description,
      prompt: research.agent_prompt,
      permission: { edit: "deny", bash: "deny", task: "deny", todowrite: "deny", skill: "deny" },
    }
}

async function pluginV1({ client, directory }) {
  const headless = process.argv.includes("run")
  const base = { cwd: directory, headless }
  const toast = (message) =>
    client.tui.showToast({ body: { message, variant: "info", duration: 15_000 } })
  const sessions = tracker(base, {
    info: async (id) => (await client.session.get({ path: { id } })).data,
    show: (_, text) => (headless ? console.error(text) : toast(text)),
    models: () => modelsV1(client),
  })
  const loaded = (await ask("load", base, PROMPT_MS)).plan
  const definitions = {} // of every tool but MCP's, which no hook shows
  let config = {}
  let agents

  const servers = () => Object.keys(config.mcp ?? {}).map(sanitized)
  const serverOf = (tool) =>
    !definitions[tool] &&
    servers()
      .filter((name) => tool.startsWith(`${name}_`))
      .sort((a, b) => b.length - a.length)[0]
  const hidden = (session, tool) =>
    hidesTool(session, tool) || named(session.root.plan, "mcp:").includes(serverOf(tool))

  const offerOf = (session) => () =>
    session.offered &&
    agents && {
      rules: [agents.find(({ name }) => name === session.agent)?.permission, session.rules].flat(),
      system: session.system,
      servers: servers(),
      own: Object.keys(definitions),
      agents: agents
        .filter(({ mode }) => mode !== "primary")
        .map(({ name, description }) => ({ name, description })),
      tools: [...session.offered].map((name) => ({ name, ...definitions[name] })),
    }

  // Saved, so that later requests and a resume repeat it. The client has no method for this route.
  const save = safe((part) => {
    const url = `/session/${part.sessionID}/message/${part.messageID}/part/${part.id}`
    return client._client.patch({
      url,
      body: part,
      headers: { "content-type": "application/json" },
    })
  })
  const noteAfter = (parts, text) => {
    const { id, sessionID, messageID } = parts.at(-1)
    parts.push({ id: `${id}t`, sessionID, messageID, type: "text", text, synthetic: true })
    return parts.at(-1)
  }

  // A tool that fails fires no hook, so it is reported before the next request.
  async function reportErrors(session, parts) {
    for (const part of parts.filter((p) => p.type === "tool" && p.state.status === "error")) {
      const { input, error } = part.state
      const call = { tool: part.tool, id: part.callID, input, texts: [error], failed: true }
      const { context } = await sessions.send(session, "call", call)
      if (!context) continue
      part.state.error += `\n\n${context}`
      await save(part)
    }
  }

  // The model gets a response and its results as two messages.
  const sentAs = ({ parts }) => (parts.some((p) => p.type === "tool") ? 2 : 1)
  const resultsIn = (messages) =>
    messages.flatMap(({ parts }, index) =>
      parts
        .filter((p) => p.type === "tool" && p.state.status === "completed" && !KEPT_WHOLE.includes(p.tool))
        .filter((p) => !p.state.time?.compacted)
        .map((part) => ({
          id: part.callID,
          age: messages.slice(index + 1).reduce((sum, later) => sum + sentAs(later), 0),
          text: part.state.output,
          set: (output) => (part.state = { ...part.state, output }),
        })),
    )

  const gauge = {
    description: GAUGE_TEXT,
    args: {},
    execute: async (_, call) =>
      (await safe(sessions.command)(call.sessionID, "context --json")) ?? "",
  }

  const hooks = {
    tool: loaded ? { [GAUGE]: gauge } : {},
    config: safe((settings) => configure((config = settings), loaded ?? {})),
    dispose: safe(sessions.end),

    event: safe(async ({ event: { type, properties } }) => {
      const session = sessions.known.get(properties?.sessionID ?? properties?.info?.sessionID)
      if (!session) return
      const { info, error } = properties
      if (type === "message.updated" && info.finish && !info.summary) session.tokens = info.tokens
      if (type === "session.error") session.interrupted = error?.name === "MessageAbortedError"
      if (type === "session.idle") await sessions.stop(session, offerOf(session))
    }),

    "chat.message": safe(async ({ sessionID }, { message, parts }) => {
      if (!parts.length) return // it only changes the model
      const session = await sessions.open(sessionID)
      session.agent = message.agent
      session.since = message.time.created
      if (isResearcher(session)) {
        const wanted = session.root.plan.research.model || config.small_model
        const model = researchModel(wanted, message.model.providerID, await modelsV1(client))
        if (model && !config.agent[session.agent].model)
          message.model = { providerID: model.providerID, modelID: model.id }
      }
      const typed = parts.filter((part) => !part.synthetic && !part.ignored)
      if (session !== session.root || (session.started && !typed.length)) return
      Object.assign(session, { model: message.model.modelID, provider: message.model.providerID })
      base.version ??= await safe(
        async () => (await client._client.get({ url: HEALTH })).data.version,
      )()
      const context = await sessions.prompt(session, textOf(typed))
      if (context) noteAfter(parts, context)
    }),

    "experimental.session.compacting": safe(async ({ sessionID }) => {
      ;(await sessions.open(sessionID)).compacting = true
    }),

    "experimental.chat.messages.transform": safe(async (_, { messages }) => {
      const session = await sessions.open(messages[0].info.sessionID)
      // A compaction moves the messages that it keeps, so the newest is not always the last.
      const newest = (role) =>
        messages
          .filter(({ info }) => info.role === role)
          .sort((one, other) => one.info.time.created - other.info.time.created)
          .at(-1)
      if (session.compacting) return
      await sessions.start(session.root)
      const last = newest("assistant")
      const unseen = last && last.info.id !== session.seen
      session.seen = last?.info.id
      if (unseen && last.info.time.created >= session.since) await reportErrors(session, last.parts)
      if (session !== session.root) return
      if (last?.info.finish && !last.info.summary) session.tokens = last.info.tokens
      if (unseen && last.info.summary && !last.info.error) {
        const context = await sessions.compacted(session)
        if (context) await save(noteAfter(newest("user").parts, context))
      }
      if (session.plan.masking) await sessions.mask(session, resultsIn(messages))
    }),

    "experimental.chat.system.transform": safe(async ({ sessionID }, { system }) => {
      // The requests for a title or a summary come here too, and describe no environment.
      if (!sessionID || !system[0].includes("<env>")) return
      const session = await sessions.open(sessionID)
      const gone = (name) =>
        isResearcher(session) || named(session.root.plan, "mcp:").includes(name)
      let text = withoutSkills(system[0], session, "name")
      for (const name of Object.keys(config.mcp ?? {}).filter((name) => gone(sanitized(name))))
        text = without(text, `  <server name="${name}">`, "</server>\n")
      session.system = system[0] = text.replace("<mcp_instructions>\n</mcp_instructions>\n", "")
      if (session.standing) system.push(session.standing)
    }),

    "tool.definition": safe(({ toolID }, { description, jsonSchema, parameters }) => {
      const fields = Object.keys(jsonSchema?.properties ?? parameters?.fields ?? {}).length
      definitions[toolID] = { description, input: jsonSchema, fields }
    }),

    "chat.params": safe(async ({ sessionID, agent, model, message }) => {
      const session = await sessions.open(sessionID)
      if (agent === "compaction") session.compacting = false
      if (agent === "compaction" || agent === "title") return
      // 1.x now looks each tool up in this request's copy of the prompt, and drops it on `false`.
      // No hook names MCP's tools, so the look-ups are answered as they come.
      const offered = (session.offered = new Set())
      message.tools = new Proxy(
        { ...message.tools },
        {
          get(own, name) {
            if (typeof name !== "string" || name === "toJSON") return own[name]
            if (hidden(session, name) || own[name] === false) return false
            offered.add(name)
            return own[name]
          },
        },
      )
      report({ servers: servers(), own: Object.keys(definitions) })
      applyBudget(model, session.root.plan.budget, config)
      agents ??= (await client.app.agents()).data
    }),

    "tool.execute.after": safe(async ({ tool, sessionID, callID, args }, result) => {
      const raw = typeof result.output !== "string" // an MCP result, as its server gave it
      const blocks = raw ? result.content : [{ type: "text", text: result.output }]
      const call = {
        tool,
        id: callID,
        input: args,
        texts: [textOf(blocks)],
        failed: result.isError,
      }
      const session = await sessions.open(sessionID)
      const answer = await sessions.send(session, "call", { ...call, ...outcome(result.metadata) })
      if (raw) result.content = answered(blocks, answer, true)
      else
        result.output = answered(blocks, answer)
          .map((block) => block.text)
          .join("\n\n")
    }),

    "shell.env": safe(async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = (await sessions.open(sessionID)).root.id
    }),

    async "command.execute.before"({ command, sessionID, arguments: text }) {
      if (command !== "te" || config.command?.te?.template !== COMMAND_TEXT) return
      await safe(async () => {
        const reply = await sessions.command(sessionID, text)
        await (headless ? console.log(reply) : toast(reply))
      })()
      // The one way in which 1.x lets a command end without a model request.
      throw new Error("TokenEconomizer answered /te itself, with no model request.")
    },
  }
  for (const more of await attachLevers("v1", { client, sessions }, loaded))
    for (const [name, work] of Object.entries(more ?? {})) {
      const first = hooks[name]
      hooks[name] = async (...values) => {
        await first?.(...values)
        await safe(work)(...values)
      }
    }
  return hooks
}
