// Answers our slash commands. Where this does not, the `UserPromptExpansion` hook does, by blocking
// the command, which Claude Code then puts back in the input box.

import { ask } from './core.ts'

// Before this version the answer would go to the model with the next prompt.
const FIRST_VERSION = '2.1.358'
const TIMEOUT_MS = 60000

export function commands(on) {
  on('command.run', { command: /^tokeneconomizer:/ }, async ($, e, next) => {
    try {
      const text = await answer($, e)
      if (text) return { text, isTextDisplayOnly: true }
    } catch {
      // The hook answers, then.
    }
    return next(e)
  })
}

async function answer($, e) {
  const { version } = await $.session.version()
  if (version.localeCompare(FIRST_VERSION, 'en', { numeric: true }) < 0) return undefined
  const typed = { command_name: e.command, command_args: e.args }
  return (await ask($, 'UserPromptExpansion', typed, TIMEOUT_MS)).reason
}
