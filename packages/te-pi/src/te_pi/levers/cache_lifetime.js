// Asks for the one-hour cache. `PI_CACHE_RETENTION` would do so too, but every command would
// inherit it, and it would make OpenAI store prompts for a day.
lever("cache_lifetime", ({ on, value }) => {
  let marked = false;

  on("before_provider_request", ({ payload }, { model }) => {
    const offered =
      model.api === "anthropic-messages" &&
      model.id.includes("claude") &&
      model.compat?.supportsLongCacheRetention !== false;
    marked = offered && value()?.split(",").includes("1h") && !process.env.PI_CACHE_RETENTION;
    if (!marked) return undefined;
    const body = structuredClone(payload);
    const blocks = [body, body.tools, body.system, ...body.messages.map((m) => m.content)].flat();
    for (const block of blocks) if (block?.cache_control) block.cache_control.ttl ??= "1h";
    return body;
  });

  // Pi still takes the cache to last five minutes.
  on("cache_warming_decision", () => (marked ? { action: "stop" } : undefined));
});
