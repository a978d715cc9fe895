// Copilot starts a summary at four fifths of the model's limit, so the budget lowers that limit.
// A change counts from the next prompt, and `copilot -p` may have begun its only one by then. So we
// join with the limit lowered already, once earlier sessions have shown that this raises none.
const SMALLEST = new URL("limit.txt", import.meta.url)
const smallest = safe(() => Number(readFileSync(SMALLEST, "utf8").match(/\d+/)[0]))
const limitFor = (budget) => Math.ceil((budget * 5) / 4)

levers.context_budget = {
  async joining(budget) {
    const limits = { max_prompt_tokens: limitFor(budget) }
    return (await smallest()) > limitFor(budget) ? { modelCapabilities: { limits } } : {}
  },

  async joined(session, budget) {
    const { options, tools, metadata } = session.rpc
    const override = (limits) => options.update({ modelCapabilitiesOverrides: { limits } })
    const ownLimit = async () =>
      (await metadata.contextInfo({ promptTokenLimit: 0, outputTokenLimit: 0 })).contextInfo?.promptTokenLimit
    async function lower() {
      // Some versions give no limit until their tools are ready.
      const own = (await safe(ownLimit)()) ?? (await safe(() => tools.initializeAndValidate().then(ownLimit))())
      await override(own > limitFor(budget) ? { max_prompt_tokens: limitFor(budget) } : {})
      if (own < ((await smallest()) ?? Infinity))
        writeFileSync(SMALLEST, `TokenEconomizer has seen no model here that takes under ${own} tokens.\n`)
    }
    // The next model's own limit may be lower, and must never be raised.
    session.on("session.model_change", safe(({ agentId }) => agentId || override({}).then(lower)))
    await lower()
  },
}
