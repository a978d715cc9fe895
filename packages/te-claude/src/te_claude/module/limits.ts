// Passes on how full the subscription's limits are. Claude Code writes that to no log.

import { ask } from './core.ts'

// Unchanged figures are sent this often, to show that the session is at work.
const REPEAT_MS = 60000

let sent = { text: '', at: 0 }

export function limits(on) {
  on('session.measure', {}, async ($, e, next) => {
    try {
      if (e.rateLimits?.length) await report($, e.rateLimits)
    } catch {
      // This reading is lost.
    }
    return next(e)
  })
}

async function report($, rateLimits) {
  const text = JSON.stringify([await $.session.id(), rateLimits])
  if (text === sent.text && Date.now() - sent.at < REPEAT_MS) return
  sent = { text, at: Date.now() }
  await ask($, 'Limits', { rateLimits })
}
