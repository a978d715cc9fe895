// Sends only the names of what `Plan.deferred` lists. ToolSearch loads the rest on demand.

import { plan } from './core.ts'

const LOADER = 'ToolSearch'
const LISTINGS = {
  skill_listing: { prefix: 'skill:', tool: 'Skill' },
  agent_listing_delta: { prefix: 'agent:', tool: 'Agent' },
}
// The conversations in which Claude Code announced deferred tools. In others, nothing can load.
const searching = new Set()
// The names that we announced ahead of Claude Code, which has yet to repeat them.
let early = { session: '', names: [] }

const conversationOf = e => e.agentId ?? ''
const deferred = async $ => ((await plan($)).deferred ?? []).filter(name => name !== LOADER)
// In the store, since a resumed session is not shown its listings again.
const storeKey = async ($, tool) => `${tool} in ${await $.session.cwd()}`

// A listing with the entries that `isHeld` picks cut to their names, and those entries whole.
const split = (text, isHeld) => {
  const shown = []
  const held = []
  let holding = false
  for (const line of text.split('\n')) {
    const name = line.match(/^- (\S+): /)?.[1]
    if (name || !line) holding = Boolean(name) && isHeld(name)
    if (holding) held.push(line)
    if (!holding || name) shown.push(holding ? `- ${name}` : line)
  }
  return { shown: shown.join('\n'), held: held.join('\n') }
}

// Claude Code announces our tools only with the second request, so we do it with the first. Its own
// announcement is then left out: a resume may word it otherwise, which would break the cache.
async function announcement($, e, text) {
  searching.add(conversationOf(e))
  if (e.agentId) return text
  const session = await $.session.id()
  const ours = await deferred($)
  const offered = (await $.tool.list()).map(tool => tool.name)
  const lines = text.split('\n')
  const named = lines.filter(line => offered.includes(line))
  if (!named.length) return text
  if (session === early.session) {
    const isRepeat = named.every(name => early.names.includes(name))
    early.names = []
    return isRepeat ? null : text
  }
  early = { session, names: ours.filter(name => offered.includes(name) && !named.includes(name)) }
  lines.splice(lines.indexOf(named[0]), 0, ...early.names)
  return lines.join('\n')
}

async function namesOnly($, e, text) {
  const { prefix, tool } = LISTINGS[e.type]
  const names = await deferred($)
  const { shown, held } = split(text, name => names.includes(prefix + name))
  if (!held || !searching.has(conversationOf(e))) return text
  if (!names.includes(tool)) return shown
  if (!e.agentId) await $.store.set(await storeKey($, tool), held)
  return `${shown}\n\nLoading ${tool} with ${LOADER} describes these.`
}

export function defer(on) {
  on('tool.describe', {}, async ($, e, next) => {
    const described = await next(e)
    try {
      if ((await deferred($)).includes(e.tool)) return { ...described, isDeferred: true }
    } catch {
      // The tool is sent whole.
    }
    return described
  })

  on('prompt.attachment', {}, async ($, e, next) => {
    const given = await next(e)
    try {
      if (e.type === 'deferred_tools_delta') {
        return { ...given, text: await announcement($, e, given.text) }
      }
      if (e.type in LISTINGS) return { ...given, text: await namesOnly($, e, given.text) }
    } catch {
      // The text is sent whole.
    }
    return given
  })

  on('tool.call', { tool: 'ToolSearch' }, async ($, e, next) => {
    const done = await next(e)
    try {
      const names = await deferred($)
      const context = []
      for (const { tool } of Object.values(LISTINGS)) {
        const isLoaded = names.includes(tool) && done.result?.matches?.includes(tool)
        const held = isLoaded && (await $.store.get(await storeKey($, tool)))
        if (held) context.push(`For the ${tool} tool:\n${held}`)
      }
      if (context.length) return { ...done, context: [...(done.context ?? []), ...context] }
    } catch {
      // The tool has loaded, and the names are in the listing.
    }
    return done
  })
}
