// Calls `te-hook`, and holds the session's plan.

// `te setup` fills this in. In the marketplace's plugin it stays as it is.
const HOOK = ['TE_HOOK']
const TIMEOUT_MS = 10000

// `/clear` and `/resume` change the session and keep the module.
let asked = { id: '', plan: Promise.resolve({}) }

// The answer to one event. Throws if the hook is missing, slow or broken.
export async function ask($, name, payload, timeoutMs = TIMEOUT_MS) {
  const session = { session_id: await $.session.id(), cwd: await $.session.cwd() }
  const stdin = JSON.stringify({ ...session, ...payload })
  const hook = HOOK[0] === 'TE_HOOK' ? [`${$.plugin.root}/hook`] : HOOK
  const done = await $.process.run([...hook, 'claude', name], { stdin, timeoutMs })
  return JSON.parse(done.stdout)
}

// The session's `Plan`, asked for once. It is empty in a held-out session, and after any failure.
export async function plan($) {
  try {
    const id = await $.session.id()
    if (asked.id !== id) asked = { id, plan: ask($, 'Plan', {}).then(answer => answer.plan) }
    return (await asked.plan) ?? {}
  } catch {
    return {}
  }
}

// A lever's value in this session, by its settings key, or undefined if it is off. Never throws.
export async function setting($, key) {
  return (await plan($)).settings?.[key]
}
