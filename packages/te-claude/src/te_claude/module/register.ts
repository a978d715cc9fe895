// TokenEconomizer's code inside Claude Code: one file for each lever, and one line here.
//
// Claude Code reads this source before it runs it, and refuses all of it over one fault:
// - `$` and `on` may be passed only to a named function, and `$` across files only to a `function`.
// - No event may be hooked twice without a matcher, so give every hook one, if only `{}`.
// A hook catches its own errors, and then passes the event on as it came.

import { defer } from './defer.ts'
import { clearing } from './clearing.ts'
import { commands } from './commands.ts'
import { keepWarm } from './keep_warm.ts'
import { models } from './models.ts'
import { limits } from './limits.ts'
import { shortening } from './shortening.ts'

export const register = on => {
  defer(on)
  models(on)
  shortening(on)
  clearing(on)
  keepWarm(on)
  limits(on)
  commands(on)
}
