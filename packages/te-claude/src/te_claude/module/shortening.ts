// Offers long tool results to `te-hook`, which may answer with shorter ones.
// It only watches rows as they are stored. A hook on the call itself would change how tools run.

import { ask } from './core.ts'

// Nothing shorter can lose a fifth and still hold the line that says how to get the original.
const MIN_CHARS = 400
const MAX_OPEN_CALLS = 200

// A result's row does not repeat its call.
const openCalls = new Map()

const isOffered = name => name === 'Bash' || name === 'PowerShell' || name.startsWith('mcp__')

// A result's text, or undefined if it holds anything else, such as an image.
const textOf = content => {
  if (typeof content === 'string') return content
  if (!Array.isArray(content) || !content.every(part => part.type === 'text')) return undefined
  return content.map(part => part.text).join('\n')
}

export function shortening(on) {
  on('session.append', { door: 'response' }, async ($, e, next) => {
    try {
      for (const block of e.message.content) {
        if (block.type !== 'tool_use' || !isOffered(block.name)) continue
        // Now, because the command itself may move the shell.
        const cwd = await $.session.cwd()
        openCalls.set(block.id, { cwd, tool_name: block.name, tool_input: block.input })
        if (openCalls.size > MAX_OPEN_CALLS) openCalls.delete(openCalls.keys().next().value)
      }
    } catch {
      // Its result then passes as it is.
    }
    return next(e)
  })

  on('session.append', { door: 'tool-result' }, async ($, e, next) => {
    let row = e
    try {
      for (const [at, block] of e.message.content.entries()) {
        const call = block.type === 'tool_result' && openCalls.get(block.tool_use_id)
        if (!call) continue
        openCalls.delete(block.tool_use_id)
        const text = textOf(block.content)
        if (text === undefined || text.length < MIN_CHARS) continue
        const { replacement } = await ask($, 'ToolResult', {
          ...call,
          agent_id: e.agentId,
          tool_use_id: block.tool_use_id,
          text,
          is_error: block.is_error === true,
        })
        if (typeof replacement !== 'string' || !replacement) continue
        const content = [...row.message.content]
        const parts = [{ type: 'text', text: replacement }]
        content[at] = { ...block, content: Array.isArray(block.content) ? parts : replacement }
        row = { ...row, message: { ...row.message, content } }
      }
    } catch {
      // The hook is missing, slow or broken: the original passes.
    }
    return next(row)
  })
}
