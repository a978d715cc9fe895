// The flag that loads extensions also gives an interactive session these tools, about 1,400 tokens.
const FLAG_TOOLS = [
  "list_canvas_capabilities",
  "open_canvas",
  "invoke_canvas_action",
  "extensions_reload",
  "extensions_manage",
]

// Copilot's command line.
async function copilotWords() {
  const pid = process.env.COPILOT_EXTENSION_PARENT_PID ?? String(process.ppid)
  const file = `/proc/${pid}/cmdline`
  if (existsSync(file)) return readFileSync(file, "utf8").split("\0")
  return (await output("ps", ["-ww", "-o", "args=", "-p", pid])).trim().split(/\s+/)
}

// The list replaces that of `--excluded-tools`, so it must hold the person's own as well.
async function toolsToHide() {
  if (!existsSync(new URL("flag.txt", import.meta.url))) return undefined // the flag is theirs
  const settings = readFileSync(new URL("../../settings.json", import.meta.url), "utf8")
  if (/"experimental"\s*:\s*true/.test(settings)) return undefined
  const theirs = []
  let option = ""
  for (const word of await copilotWords()) {
    const [, name, value] = word.match(/^(?:(-[^=]*)=?)?([^]*)$/)
    option = name ?? option
    if (["-p", "--prompt", "--experimental", "--headless", "--acp"].includes(option)) return undefined
    if (option === "--excluded-tools") theirs.push(...value.split(","))
  }
  return [...theirs.map((name) => name.trim()).filter(Boolean), ...FLAG_TOOLS]
}
