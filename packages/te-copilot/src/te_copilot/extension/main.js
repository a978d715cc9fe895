// Written by TokenEconomizer; `te uninstall` removes it.
// It asks `te-hook` for the session's plan, and gives each lever that is on its value.
// Whatever fails here leaves Copilot as it would be without us.
import { execFile } from "node:child_process"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { joinSession } from "@github/copilot-sdk/extension"

const [PROGRAM, ...WORDS] = __HOOK__
const WAIT_MS = 5000
// By settings key: `joining(value)` gives options for `joinSession`, and `joined(session, value)`
// follows that. Each file of `levers/` adds its own.
const levers = {}

const safe =
  (work) =>
  async (...given) => {
    try {
      return await work(...given)
    } catch {
      return undefined
    }
  }

// What a program prints. It rejects if the program fails.
const output = (program, words, input = "") =>
  new Promise((resolve, reject) => {
    const options = { timeout: WAIT_MS, killSignal: "SIGKILL", windowsHide: true }
    const child = execFile(program, words, options, (error, text) =>
      error ? reject(error) : resolve(text),
    )
    child.stdin.on("error", () => {}).end(input)
  })

const ask = safe(async (name, fields = {}) => {
  const payload = { ...fields, sessionId: process.env.SESSION_ID, cwd: process.cwd() }
  return JSON.parse(await output(PROGRAM, [...WORDS, "copilot", name], JSON.stringify(payload)))
})

async function main() {
  // Copilot holds its first request only until we have joined, so the slow work comes before.
  const [answer, hidden] = await Promise.all([ask("extensionLoad"), safe(toolsToHide)()])
  const settings = Object.entries(answer?.plan?.settings ?? {}).filter(([key]) => key in levers)
  const options = await Promise.all(settings.map(([key, value]) => safe(levers[key].joining)(value)))
  const session = await joinSession(Object.assign({}, ...options))
  await Promise.all([
    hidden && safe(() => session.rpc.options.update({ excludedTools: hidden }))(),
    ...settings.map(([key, value]) => safe(levers[key].joined)(session, value)),
  ])
}
