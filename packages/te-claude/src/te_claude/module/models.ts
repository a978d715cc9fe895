// `executor_model` and `subagent_model`: asks the core for a model, and falls back if that fails.

import { ask, setting } from './core.ts'

const MAX_SUBAGENTS = 200
// By id, the subagents that were moved: their kind, and the parent's model.
const moved = new Map()
let subagentFailed = false
let handed = false

// Whether the last request went to another model than the session's.
export function isHanded() {
  return handed
}

// The core's `Route`, or undefined. Never throws.
async function route($, key, fields) {
  try {
    if (!(await setting($, key))) return undefined
    const { context } = await $.session.usage()
    const allowed = (await $.settings.read()).availableModels
    return (await ask($, 'Model', { ...fields, allowed, context_tokens: context.tokens })).route
  } catch {
    return undefined
  }
}

// Streams a step. If it brings no response, nothing of it is passed on and the result is undefined.
async function* attempt(next, step) {
  const held = []
  let begun = false
  try {
    const stream = next(step)[Symbol.asyncIterator]()
    for (let part = await stream.next(); ; part = await stream.next()) {
      if (part.done) return begun ? part.value : undefined
      held.push(part.value)
      begun ||= part.value.kind !== 'engine'
      if (begun) yield* held.splice(0)
    }
  } catch (error) {
    if (begun) throw error
    return undefined
  }
}

export function models(on) {
  on('agent.spawn', {}, async ($, e, next) => {
    if (e.model || e.fork || e.provider?.plugin !== 'engine' || subagentFailed) return next(e)
    const fields = { model: e.parentModel, subagent: e.subagentType }
    const model = (await route($, 'subagent_model', fields))?.model
    if (!model) return next(e)
    const started = await next({ ...e, model })
    moved.set(started.agentId, fields)
    if (moved.size > MAX_SUBAGENTS) moved.delete(moved.keys().next().value)
    return started
  })

  on('turn.step', {}, async function* ($, e, next) {
    const subagent = moved.get(e.agentId)
    if (e.agentId && !subagent) return yield* next(e)
    const key = subagent ? 'subagent_model' : 'executor_model'
    const fields = subagent ?? { model: e.model }
    const { model, own } = subagent
      ? { model: subagentFailed ? subagent.model : e.model, own: subagent.model }
      : ((await route($, key, fields)) ?? {})
    if (!subagent) handed = Boolean(model) && model !== e.model
    if (model === own) return yield* next(own ? { ...e, model: own } : e)
    const result = yield* attempt(next, { ...e, model })
    if (result) return result
    if (!next.signal?.aborted) {
      subagentFailed ||= Boolean(subagent)
      if (!subagent) handed = own !== e.model
      await route($, key, { ...fields, failed: true })
    }
    return yield* next({ ...e, model: own })
  })

  // The person may pick the very model that the session began with, which no request would show.
  on('command.run', { command: 'model' }, async ($, e, next) => {
    const result = await next(e)
    const model = await $.session.model().catch(() => '')
    await route($, 'executor_model', { model, picked: true })
    return result
  })
}
