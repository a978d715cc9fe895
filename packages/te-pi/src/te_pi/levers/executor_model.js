// Asks the core for each request's model. Between prompts Pi is back on the person's own, so that
// its picker, a resume and a fork never start from ours.
lever("executor_model", ({ pi, on, ask, value }) => {
  let own; // while another is selected: the person's model and thinking level
  let selecting = false;

  async function select(model) {
    selecting = true;
    try {
      return (await pi.setModel(model)) !== false;
    } catch {
      return false;
    } finally {
      selecting = false;
    }
  }

  async function restore() {
    const { model, thinking } = own ?? {};
    own = undefined;
    if (model && (await select(model))) pi.setThinkingLevel(thinking);
  }

  async function route(ctx, fields = {}) {
    if (!value()) return;
    const selected = own?.model ?? ctx.model;
    const models = modelsBeside(ctx, selected);
    const offered = windowsOf(models);
    const { route: chosen } = await ask("model", { ...fields, selected: selected.id, offered }, ctx);
    const [next, home] = [chosen?.model, chosen?.own].map((id) => models.find((m) => m.id === id));
    if (!next || !home) return restore();
    if (next.id !== ctx.model.id) {
      own ??= { model: home, thinking: pi.getThinkingLevel() };
      if (next.id === home.id) await restore();
      else if (!(await select(next))) await route(ctx, { failed: true });
    } else if (next.id !== home.id) own ??= { model: home, thinking: pi.getThinkingLevel() };
  }

  on("before_agent_start", (_event, ctx) => route(ctx));

  on("turn_end", async ({ message, toolResults }, ctx) => {
    if (toolResults.length) return route(ctx);
    if (!own || message.stopReason !== "error" || ctx.signal?.aborted) return undefined;
    await route(ctx, { failed: true });
    const content = "The last request failed. Go on.";
    pi.sendMessage({ customType: "tokeneconomizer", content, display: false }, { deliverAs: "followUp" });
    return undefined;
  });

  on("agent_end", restore);

  on("model_select", async ({ source }, ctx) => {
    if (selecting || source === "restore") return;
    own = undefined;
    await route(ctx, { picked: true });
  });
});
