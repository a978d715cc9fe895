// Pings a five-minute cache while Claude Code waits for the person.

import { setting } from './core.ts'
import { isHanded } from './models.ts'

const MAX_PINGS = 2
const MIN_TOKENS = 20000
const LIFE_MS = 300000
const EARLY_MS = 30000
// Any later, and the ping could pay for writing the whole cache again.
const LAST_MS = 5000
// Timers stand still while the computer sleeps, so the time is looked up this often.
const CHECK_MS = 5000

// The wait that is being bridged: `{ id, expiresAt, left }`.
let current

export function keepWarm(on) {
  on('turn.complete', {}, async ($, e, next) => {
    try {
      if (!e.agentId && (await setting($, 'keep_warm'))) await begin($)
    } catch {
      // No pings, then.
    }
    return next(e)
  })

  on('turn.start', {}, ($, e, next) => {
    if (!e.agentId) current = undefined
    return next(e)
  })
}

async function begin($) {
  current = undefined
  if (isHanded()) return // a ping goes to the session's model, and would write it a whole new cache
  // Versions without `promptCache` cannot repeat the conversation in a ping either.
  const { context, promptCache } = await $.session.usage()
  if (promptCache?.ttl !== '5m' || !(context.tokens >= MIN_TOKENS)) return
  const expiresAt = new Date(promptCache.expiresAt).getTime()
  current = { id: await $.session.id(), model: await $.session.model(), expiresAt, left: MAX_PINGS }
  watch($, current)
}

function watch($, wait) {
  $.clock.after(CHECK_MS, () => check($, wait).catch(() => {}))
}

async function check($, wait) {
  if (wait !== current) return
  if (wait.expiresAt - Date.now() > EARLY_MS) return watch($, wait)
  // After `/clear`, `/compact` or `/model`, a ping would find nothing in the cache.
  const { context, promptCache } = await $.session.usage()
  const same = wait.id === (await $.session.id()) && wait.model === (await $.session.model())
  if (!same || !promptCache || !(context.tokens >= MIN_TOKENS)) return
  const now = Date.now()
  if (wait !== current || !(wait.expiresAt - now > LAST_MS)) return
  // The agent's own `expiresAt` does not move with a ping.
  Object.assign(wait, { expiresAt: now + LIFE_MS, left: wait.left - 1 })
  await $.model.complete({ from: {}, prompt: '.', maxTokens: 1 })
  if (wait.left > 0) watch($, wait)
}
