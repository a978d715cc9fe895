// Loaded for one measuring run: it sends Pi's request to a stub, and saves the system messages.
import { writeFileSync } from "node:fs";
import { GAUGE, prune } from "./bridge.js";

export default function (pi) {
  const { url, pruned, file, gauge } = JSON.parse(process.env.TE_PI_PROBE);
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const model = { id: "probe", name: "probe", reasoning: false, input: ["text"], cost };
  pi.registerProvider("tokeneconomizer", {
    api: "anthropic-messages",
    baseUrl: url,
    apiKey: "none",
    models: [{ ...model, contextWindow: 1_000_000, maxTokens: 1024 }],
  });
  // Another extension can choose another model, and then the run ends before its request is sent.
  pi.on("before_provider_request", ({ payload }) => {
    if (payload?.model === model.id) return;
    writeFileSync(file, JSON.stringify({ elsewhere: true }));
    process.exit(1);
  });
  if (gauge) pi.registerTool({ ...GAUGE, execute: async () => ({ content: [] }) });
  pi.on("context_with_system", (event) => {
    const messages = prune(event.messages, pruned);
    writeFileSync(file, JSON.stringify(messages.find((message) => message.role === "system")));
    return { messages };
  });
}
