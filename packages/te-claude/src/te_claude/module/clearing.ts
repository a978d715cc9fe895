// Clears old tool results once the cache has expired. `te-hook` says when, and which.
// It runs `/compact` and answers in place of the summary, so no model is called.

import { ask, setting } from './core.ts'

const OURS = 'te:clear'
// Before this version a resume brings everything back.
const FIRST_VERSION = '2.1.358'
const TICK_MS = 10000
const FIRST_ASK_MS = 45000
const LAST_ASK_MS = 4 * 3600000
// Not a skill, a loaded tool, a subagent's report or the person's answer to a question.
const REPEATABLE = /^(Read|Bash|PowerShell|Grep|Glob|WebFetch|WebSearch|mcp__.*)$/

let timer
let turns = 0
// What our `/compact` is to clear. A turn that starts first warms the cache, and calls it off.
let due

const resultsOf = messages => {
  const tools = new Map(messages.flatMap(m => m.toolUses.map(u => [u.tool_use_id, u.tool])))
  const isRepeatable = r => !r.isError && REPEATABLE.test(tools.get(r.tool_use_id) ?? '')
  return messages.flatMap(({ toolResults = [] }, at) =>
    // A message is rebuilt whole, from its text alone.
    toolResults.every(isRepeatable)
      ? toolResults.map(r => ({ id: r.tool_use_id, chars: r.text.length, age: messages.length - 1 - at }))
      : [],
  )
}

const cleared = (messages, { ids, keep_chars, marker }) => {
  const chosen = new Set(ids)
  const half = Math.floor(keep_chars / 2)
  const isCut = r => chosen.has(r.tool_use_id) && r.text.length > keep_chars + marker.length
  const rebuilt = r => ({
    tool_use_id: r.tool_use_id,
    isError: r.isError,
    text: isCut(r) ? (r.text.slice(0, half) + marker + r.text.slice(-half)).toWellFormed() : r.text,
  })
  return messages.map(m =>
    m.toolResults?.some(isCut)
      ? { role: m.role, text: m.text, toolUses: [], toolResults: m.toolResults.map(rebuilt) }
      : m,
  )
}

async function isOn($) {
  const { version } = await $.session.version()
  const isNewEnough = version.localeCompare(FIRST_VERSION, 'en', { numeric: true }) >= 0
  return isNewEnough && !(await $.env.get('DISABLE_COMPACT')) && setting($, 'clear_when_cold')
}

// Whether it cleared anything.
async function clear($) {
  const before = turns
  const results = resultsOf(await $.session.messages())
  if (!results.length || (await $.session.usage()).promptCache?.isWarm) return false
  const { masking } = await ask($, 'History', { results })
  if (!masking || turns !== before) return false
  due = masking
  try {
    await $.command.run({ command: 'compact', args: OURS })
  } finally {
    due = undefined
    await $.env.set('TE_CLEARING', '')
  }
  return true
}

// It goes by the wall clock, which a timer does not follow while the computer sleeps.
function watch($, askAfter) {
  timer?.cancel()
  const since = turns
  timer = $.clock.after(TICK_MS, async () => {
    try {
      const expired = (await $.session.usage()).promptCache?.expiresAt
      const idle = (await $.clock.now()) - expired
      if (expired === undefined || turns !== since) return
      if (idle < askAfter) return watch($, askAfter)
      if (!(await clear($)) && idle < LAST_ASK_MS && turns === since) watch($, idle * 2)
    } catch {
      // The history stays as it is.
    }
  })
}

export function clearing(on) {
  on('session.start', {}, async ($, e, next) => {
    const started = await next(e)
    try {
      if ((await $.session.messages()).length && (await isOn($))) await clear($)
    } catch {
      // The history stays as it is.
    }
    return started
  })

  on('turn.start', {}, ($, e, next) => {
    if (!e.agentId) [turns, due] = [turns + 1, undefined]
    return next(e)
  })

  on('turn.complete', {}, async ($, e, next) => {
    try {
      if (!e.agentId && (await isOn($))) watch($, FIRST_ASK_MS)
    } catch {
      // Nothing is cleared during this break.
    }
    return next(e)
  })

  // Whatever goes wrong, it must answer: passing the event on, or throwing, buys a summary.
  on('session.compact', { instructions: OURS }, async ($, e) => {
    try {
      const messages = cleared(e.messages, due)
      // The hooks that follow must not take this for a compaction.
      await $.env.set('TE_CLEARING', '1')
      return { messages }
    } catch {
      return { skip: 'TokenEconomizer has nothing to clear' }
    }
  })
}
