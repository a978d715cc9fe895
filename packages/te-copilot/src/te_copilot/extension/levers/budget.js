// Copilot starts a summary at four fifths of the model's limit, so the budget lowers that limit.
// A change counts from the next prompt.
levers.context_budget = async (session, budget) => {
  const { options, tools, metadata } = session.rpc
  const lowered = Math.ceil((budget * 5) / 4)
  const override = (limits) => options.update({ modelCapabilitiesOverrides: { limits } })
  async function lower() {
    const { contextInfo } = await metadata.contextInfo({ promptTokenLimit: 0, outputTokenLimit: 0 })
    if (contextInfo?.promptTokenLimit > lowered) await override({ max_prompt_tokens: lowered })
  }
  // The next model's own limit may be lower, and must never be raised.
  session.on("session.model_change", safe(({ agentId }) => agentId || override({}).then(lower)))
  await tools.initializeAndValidate() // until then, Copilot does not give the limit
  await lower()
}
