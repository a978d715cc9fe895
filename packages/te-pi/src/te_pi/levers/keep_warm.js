// Has Pi ping a five-minute cache while it waits for the person. Pi times the pings, skips a late
// one and logs them. By itself it pings only a far larger context.
const MAX_PINGS = 2;
const MIN_TOKENS = 20_000;

lever("keep_warm", ({ on, value }) => {
  let left = 0;
  on("turn_start", () => void (left = MAX_PINGS));

  on("cache_warming_decision", (_event, ctx) => {
    if (!value() || !ctx.isIdle() || left <= 0) return undefined;
    const { input, cacheRead, cacheWrite, cacheWrite1h } = lastUsage(ctx);
    const isShort = ctx.model.id.includes("claude") && cacheWrite > 0 && !cacheWrite1h;
    if (!isShort || input + cacheRead + cacheWrite < MIN_TOKENS) return undefined;
    left -= 1;
    return { action: "warm" };
  });
});
