// `executor_model` and `subagent_model`: asks the core for a model of the same provider. A model
// is `{ providerID, id, variant }`.
const READER = "explore"
const isSame = (one, other) => one?.id === other?.id && one?.providerID === other?.providerID

async function askRoute(sessions, session, selected, models, fields) {
  const offered = windowsOf(models, selected.providerID)
  return (await sessions.send(session.root, "model", { ...fields, model: selected.id, offered })).route
}

// The model to switch to from `current`, if any. `handed` holds both while ours is in use.
async function nextModel(sessions, session, current, models, failed = false) {
  const own = isSame(session.handed?.to, current) ? session.handed.own : current
  const planning = session.agent === "plan"
  const route = await askRoute(sessions, session, own, models, { planning, failed })
  const named = (id) => (!id || id === own.id ? own : { providerID: own.providerID, id })
  const [to, home] = [named(route?.model), named(route?.own)]
  session.handed = isSame(to, home) ? undefined : { to, own: home }
  session.model = to.id
  return isSame(to, current) ? undefined : to
}

// The model for a subagent that is starting on its parent's, if it is to have another.
async function readerModel(sessions, session, inherited, models) {
  if (session.root.readerFailed) return undefined
  const route = await askRoute(sessions, session, inherited, models, { subagent: READER })
  session.moved = route && inherited
  return route && { providerID: inherited.providerID, id: route.model }
}

async function readerFailed(sessions, session, models) {
  session.root.readerFailed = true
  await askRoute(sessions, session, session.moved, models, { subagent: READER, failed: true })
}

// 1.x ends a turn whose request is refused, so a model is first tried on one word, with no tools.
const tried = new Map()
function answersV1(client, { root }, { providerID, id }) {
  const attempt = async () => {
    const child = await client.session.create({ body: { parentID: root.id, title: `Trying ${id}` } })
    const parts = [{ type: "text", text: "Reply OK." }]
    const body = { agent: "summary", model: { providerID, modelID: id }, parts }
    return !(await client.session.prompt({ path: { id: child.data.id }, body })).data.info.error
  }
  const key = `${providerID}/${id}`
  if (!tried.has(key)) tried.set(key, safe(attempt)())
  return tried.get(key)
}

const fromV1 = ({ modelID, ...rest }) => ({ ...rest, id: modelID })
const toV1 = ({ id, ...rest }) => ({ ...rest, modelID: id })
const unwrapped = (reply) => reply.data ?? reply
const modelsV2 = async (ctx) => unwrapped(await ctx.model.list())
const failedV1 = ({ type, properties }, sessions) =>
  type === "session.error" &&
  !["MessageAbortedError", "ContextOverflowError"].includes(properties.error?.name) &&
  sessions.known.get(properties.sessionID)

lever("executor_model", {
  // Each request takes the model of the newest user message. One with no parts is never sent.
  v1({ client, sessions, value }) {
    let listed
    const models = () => (listed ??= modelsV1(client))
    async function next(session, current, failed) {
      const to = await nextModel(sessions, session, current, await models(), failed)
      if (!to || !session.handed || (await answersV1(client, session, to))) return to
      return nextModel(sessions, session, current, await models(), true)
    }
    async function route(session, failed = false) {
      if (session !== session.root || !value(session) || !session.current) return
      const to = await next(session, session.current, failed)
      if (!to) return
      // The agent decides the permissions, so it must be that of the newest message.
      const path = { id: session.id }
      const { data } = await client.session.messages({ path })
      const { agent } = data.findLast(({ info }) => info.role === "user").info
      const { variant, ...model } = toV1((session.current = to))
      await client.session.prompt({ path, body: { agent, model, variant, parts: [], noReply: !failed } })
    }
    return {
      async "chat.message"({ sessionID }, { message, parts }) {
        const session = await sessions.open(sessionID)
        if (session !== session.root || !value(session) || !parts.length) return
        session.current = undefined
        if (message.system || message.format || message.tools) return // a switch would drop these
        const current = fromV1(message.model)
        session.current = (await next(session, current)) ?? current
        message.model = toV1(session.current)
      },
      async "chat.params"({ sessionID, agent }) {
        if (agent !== "compaction" && agent !== "title") (await sessions.open(sessionID)).agent = agent
      },
      "tool.execute.after": async ({ sessionID }) => route(await sessions.open(sessionID)),
      async event({ event }) {
        const session = failedV1(event, sessions)
        if (session?.handed) await route(session, true)
      },
    }
  },

  // Between prompts the session is back on the person's model, so that a resume starts from that.
  async v2({ ctx, hook, sessions, value }) {
    const selected = async ({ id, current }) =>
      unwrapped(await ctx.session.get({ sessionID: id })).model ?? current
    const select = ({ id }, model) => ctx.session.switchModel({ sessionID: id, model })
    async function route(sessionID, failed = false) {
      const session = await sessions.open(sessionID)
      const current = session === session.root && value(session) && (await selected(session))
      const to = current && (await nextModel(sessions, session, current, await modelsV2(ctx), failed))
      if (to) await select(session, to)
      return to
    }
    await hook("prompt", async ({ sessionID }) => {
      const session = await sessions.open(sessionID)
      if (session !== session.root || !value(session)) return
      session.agent = unwrapped(await ctx.session.get({ sessionID })).agent
      await route(sessionID)
    })
    await hook("context", async ({ sessionID, model }) => {
      const session = await sessions.open(sessionID)
      const known = session.current
      session.current = model
      if (!known && !session.handed) await route(sessionID) // a new session's record has no model
    })
    await ctx.tool.hook("execute.after", safe(({ sessionID }) => route(sessionID)))
    await hook("retry", async (event) => {
      if (event.decision?.retry || !sessions.known.get(event.sessionID)?.handed) return
      if (await route(event.sessionID, true)) event.decision = { retry: true, delay: 0 }
    })
    await hook("experimental.idle", async ({ sessionID }) => {
      const session = sessions.known.get(sessionID)
      if (session?.handed && isSame(session.handed.to, await selected(session)))
        await select(session, session.handed.own)
      if (session) session.handed = undefined
    })
  },
})

lever("subagent_model", {
  v1({ client, sessions, value }) {
    let config
    return {
      config: (given) => void (config = given),
      async "chat.message"({ sessionID }, { message }) {
        const session = await sessions.open(sessionID)
        const inherits = message.model.modelID === session.root.model && !config.agent?.[READER]?.model
        if (session === session.root || message.agent !== READER || !inherits || !value(session)) return
        const models = await modelsV1(client)
        const model = await readerModel(sessions, session, fromV1(message.model), models)
        if (!model) return
        if (await answersV1(client, session, model)) message.model = toV1(model)
        else await readerFailed(sessions, session, models)
      },
      async event({ event }) {
        const session = failedV1(event, sessions)
        if (session?.moved) await readerFailed(sessions, session, await modelsV1(client))
      },
    }
  },

  async v2({ ctx, hook, sessions, value }) {
    const named = new Map() // by call, the prompts of the running subagents that were given a model
    const note = ({ id, tool, input }) => tool === "subagent" && input.model && named.set(id, input.prompt)
    await ctx.tool.hook("execute.before", safe(note))
    await ctx.tool.hook("execute.after", safe(({ id }) => named.delete(id)))
    await hook("prompt", async ({ sessionID, prompt }) => {
      const session = await sessions.open(sessionID)
      if (session === session.root || session.agent !== READER || !value(session)) return
      if ([...named.values()].some((text) => prompt.text.includes(text))) return
      if (unwrapped(await ctx.agent.list()).find(({ id }) => id === READER)?.model) return
      const parent = { providerID: session.root.provider, id: session.root.model }
      const inherited = unwrapped(await ctx.session.get({ sessionID })).model ?? parent
      if (!isSame(inherited, parent)) return
      const model = await readerModel(sessions, session, inherited, await modelsV2(ctx))
      if (model) await ctx.session.switchModel({ sessionID, model })
    })
    await hook("retry", async (event) => {
      const session = sessions.known.get(event.sessionID)
      if (event.decision?.retry || !session?.moved) return
      await readerFailed(sessions, session, await modelsV2(ctx))
      await ctx.session.switchModel({ sessionID: session.id, model: session.moved })
      session.moved = undefined
      event.decision = { retry: true, delay: 0 }
    })
  },
})
