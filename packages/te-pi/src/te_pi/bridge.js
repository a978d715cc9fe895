// TokenEconomizer's extension for Pi. `te setup` writes this file and `te uninstall` removes it.
// It passes events to `te-hook` and applies the answers. If that program is missing, broken or
// silent, Pi works as it would without this file.
import { spawn } from "node:child_process";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const HOOK = ["@HOOK@"]; // the words that start it; the last is its path
const WAIT_MS = 15_000; // Pi itself waits for a handler without limit
const LONG_WAIT_MS = 60_000;
const REST_MS = 300_000; // after a time-out, so that a hung hook is not waited for on every call
const PI_COMPACTION = { reserveTokens: 16_384, keepRecentTokens: 20_000 }; // its defaults
export const GAUGE = {
  name: "context_status",
  label: "Context status",
  description: "How much of the context is used, how much remains, and its state.",
  parameters: { type: "object", properties: {} },
};

/** The hook's answer: `{}` on any failure, and null after a time-out. */
function runHook(name, payload, wait) {
  return new Promise((resolve) => {
    const env = { ...process.env, PI_SESSION_ID: payload.session_id, PI_SESSION_FILE: payload.log };
    const options = { env, stdio: ["pipe", "pipe", "ignore"], windowsHide: true };
    const child = spawn(HOOK[0], [...HOOK.slice(1), "pi", name], options);
    const chunks = [];
    const timer = setTimeout(() => {
      resolve(null);
      child.kill("SIGKILL");
      child.stdin?.destroy();
      child.stdout?.destroy();
      child.unref();
    }, wait);
    const finish = () => {
      clearTimeout(timer);
      try {
        resolve({ ...JSON.parse(Buffer.concat(chunks).toString()) });
      } catch {
        resolve({});
      }
    };
    child.on("error", finish).on("close", finish);
    child.stdout.on("error", () => {}).on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {}).end(JSON.stringify(payload, wellFormed));
  }).catch(() => ({}));
}

const wellFormed = (_key, value) => (typeof value === "string" ? value.toWellFormed() : value);
const isText = (value) => typeof value === "string" && value !== "";
const textOf = (content) => content.flatMap((b) => (b.type === "text" ? [b.text] : [])).join("\n");

// How Pi lists servers and skills. catalog.py measures with the same patterns.
const SERVER_SECTIONS = ["mcp_servers", "codemode"];
const SERVER_LINE = /\n- mcp__([\w-]+)[^\n]*/g;
const SERVER_BLOCK = /\n\n## mcp__([\w-]+) \([^]*?(?=\n\n## |$)/g;
const SKILL = /\n {2}<skill>\n {4}<name>([^<]*)<\/name>[^]*?<\/skill>/g;

/** `messages` without the named items. The same input gives the same bytes on every request. */
export function prune(messages, names) {
  const gone = new Set(names);
  const serverGone = (name = "") => gone.has(`mcp:${name.replaceAll("-", "_")}`);
  const cutServer = (text, name) => (serverGone(name) ? "" : text);
  const cutSection = (key, text) => {
    if (!isText(text)) return text;
    const isSkills = key === "skills";
    if (!isSkills && !SERVER_SECTIONS.includes(key)) return text;
    const left = isSkills
      ? text.replace(SKILL, (entry, name) => (gone.has(`skill:${name}`) ? "" : entry))
      : text.replace(SERVER_LINE, cutServer);
    return left === text || left.includes(isSkills ? "<skill>" : "\n- ") ? left : null;
  };
  const cutTool = (tool) => {
    const pattern = { codemode: SERVER_BLOCK, tool_search: SERVER_LINE }[tool.name];
    if (!(pattern instanceof RegExp)) return tool;
    return { ...tool, description: tool.description.replace(pattern, cutServer) };
  };

  const system = messages.filter((message) => message.role === "system");
  // `codemode` is the only way to the servers that it lists, such as one that was added today.
  const leadsOn = ({ sections = {}, toolsAdded = [] }) =>
    SERVER_SECTIONS.some((key) => cutSection(key, sections[key])?.includes("\n- ")) ||
    toolsAdded.some((t) => t.name === "codemode" && cutTool(t).description.includes("\n## "));
  if (system.some(leadsOn)) gone.delete("codemode");

  // Only what a session starts with is left out: a tool that the model loads later must show.
  const dropped = new Set(
    (system[0]?.toolsAdded ?? [])
      .map((tool) => tool.name)
      .filter((name) => gone.has(name) || serverGone(/^mcp__(.+?)__/.exec(name)?.[1])),
  );
  const stays = (tool) => !dropped.has(tool.name);
  const shown = {};
  return messages.flatMap((message) => {
    if (message.role !== "system") return [message];
    const { sections = {}, toolsAdded = [], toolsRemoved = [], ...rest } = message;
    const patch = {};
    for (const [key, original] of Object.entries(sections)) {
      let text = cutSection(key, original);
      if (dropped.has("codemode") && (key === "tools" || key === "rules")) {
        text = text?.replace(/\n- (?:codemode:|Use codemode )[^\n]*/g, "") ?? null;
      }
      if (text !== (shown[key] ?? null)) shown[key] = patch[key] = text;
    }
    const parts = Object.entries({
      sections: patch,
      toolsAdded: toolsAdded.filter(stays).map(cutTool),
      toolsRemoved: toolsRemoved.filter(stays),
    }).filter(([, part]) => Object.keys(part).length > 0);
    const isEmpty = parts.length === 0 && !rest.content?.length && message !== system[0];
    return isEmpty ? [] : [{ ...rest, ...Object.fromEntries(parts) }];
  });
}

// Some providers number their calls from 0 in every response.
const resultId = (message) => `${message.toolCallId}@${message.timestamp}`;

function mask(messages, { ids, keep_chars: keep, marker }) {
  const masked = new Set(ids);
  const half = Math.floor(keep / 2);
  return messages.map((message) => {
    if (message.role !== "toolResult" || !masked.has(resultId(message))) return message;
    const whole = textOf(message.content);
    if (whole.length <= keep + marker.length) return message;
    const text = (whole.slice(0, half) + marker + whole.slice(whole.length - half)).toWellFormed();
    const others = message.content.filter((block) => block.type !== "text");
    return { ...message, content: [{ type: "text", text }, ...others] };
  });
}

/** The usage of the last finished request, unless the conversation was compacted since. */
function lastUsage(ctx) {
  const finished = ({ role, usage, stopReason } = {}) =>
    role === "assistant" && usage?.totalTokens > 0 && !["error", "aborted"].includes(stopReason);
  const branch = ctx.sessionManager.getBranch();
  return branch.findLast((row) => row.type === "compaction" || finished(row.message))?.message?.usage;
}

const modelsBeside = (ctx, model) =>
  ctx.modelRegistry.getAvailable().filter((other) => other.provider === model?.provider);
const windowsOf = (models) => Object.fromEntries(models.map((m) => [m.id, m.contextWindow]));

// Each file in `levers/` follows this one and calls `lever` with its key. `attach` gets `pi`, `on`,
// `ask`, `tell`, `show` and `value()`, the session's setting or undefined. Its handlers run last.
const levers = new Map();
const lever = (key, attach) => levers.set(key, attach);

function connect(pi) {
  let plan = {};
  let skill;
  let masking;
  let restUntil = 0;
  let stopReason;
  let goesOn = false; // another request of this prompt will follow
  let widen = () => {};
  const unfinished = new Map();

  const on = (name, handler) =>
    pi.on(name, async (event, ctx) => {
      try {
        return await handler(event, ctx);
      } catch {
        return undefined;
      }
    });

  const show = (ctx, text) => (ctx.hasUI ? ctx.ui.notify(text, "info") : console.error(text));

  async function ask(name, fields, ctx, wait = WAIT_MS) {
    if (name !== "command" && Date.now() < restUntil) return {};
    const payload = {
      ...fields,
      session_id: ctx.sessionManager.getSessionId(),
      log: ctx.sessionManager.getSessionFile() ?? "",
      cwd: ctx.cwd,
      has_ui: ctx.hasUI,
      model: ctx.model?.id,
      usage: lastUsage(ctx),
    };
    const answer = await runHook(name, payload, wait);
    if (!answer) restUntil = Date.now() + REST_MS;
    if (answer?.notices?.length) show(ctx, answer.notices.join("\n"));
    return answer ?? {};
  }

  // A message is saved with the session, so a resume or a fork repeats it without our help.
  function note(answer) {
    const content = [answer.standing, answer.context].filter(isText).join("\n\n");
    return content ? { customType: "tokeneconomizer", content, display: false } : undefined;
  }

  function tell(answer, options) {
    const message = note(answer);
    if (message) pi.sendMessage(message, options);
  }

  // Pi compacts at the model's window less a reserve. It also fits each reply's length to that
  // window, so the window is narrowed only while Pi decides, and never for a request.
  function narrow(ctx) {
    widen();
    if (!(plan.budget > 0)) return;
    const { model } = ctx;
    const general = pi.getSettings().compaction;
    const own = general?.modelOverrides?.[`${model.provider}/${model.id}`];
    const { reserveTokens, keepRecentTokens } = { ...PI_COMPACTION, ...general, ...own };
    // Near what a compaction keeps anyway, one would follow every call.
    const budget = Math.max(plan.budget, 2 * keepRecentTokens);
    const tokens = ctx.getContextUsage()?.tokens;
    if (!(tokens > budget)) return;
    const window = model.contextWindow;
    // Below the size of the last request, Pi would take it for an overflow.
    model.contextWindow = Math.min(window, Math.max(budget + reserveTokens, tokens));
    widen = () => {
      model.contextWindow = window;
      widen = () => {};
    };
  }

  function offerGauge() {
    pi.registerTool({
      ...GAUGE,
      async execute(_id, _input, _signal, _update, ctx) {
        const { reply } = await ask("command", { args: "context --json" }, ctx);
        const text = isText(reply) ? reply : "No reading is available. Go on without it.";
        return { content: [{ type: "text", text }], details: {} };
      },
    });
  }

  on("session_start", async ({ reason }, ctx) => {
    const header = ctx.sessionManager.getHeader();
    const last = ctx.sessionManager.getEntries().findLast((row) => row.type === "message");
    const offered = windowsOf(modelsBeside(ctx, ctx.model));
    const fields = { reason, header, last_message: last?.timestamp, offered };
    const answer = await ask("session_start", fields, ctx);
    ({ plan = {}, skill, masking } = answer);
    tell(answer, { deliverAs: "nextTurn" });
    if (plan.gauge_tool) offerGauge();
  });

  on("resources_discover", () => {
    if (!skill) return undefined;
    const file = join(dirname(HOOK.at(-1)), "..", "pi", "skills", skill.name, "SKILL.md");
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.${process.pid}`, skill.text, { mode: 0o600 });
    renameSync(`${file}.${process.pid}`, file);
    return { skillPaths: [file] };
  });

  on("input", (_event, ctx) => void (ctx.isIdle() && narrow(ctx)));

  on("before_agent_start", async ({ prompt }, ctx) => {
    widen();
    const message = note(await ask("before_agent_start", { prompt }, ctx, LONG_WAIT_MS));
    return message && { message };
  });

  on("context_with_system", async (event, ctx) => {
    widen();
    let { messages } = event;
    if (plan.masking) {
      const spoken = messages.filter((message) => message.role !== "system");
      const results = spoken.flatMap((message, index) => {
        if (message.role !== "toolResult") return [];
        const age = spoken.length - 1 - index;
        return [{ id: resultId(message), chars: textOf(message.content).length, age }];
      });
      // Without an answer the last one stands, or the cache would be lost twice.
      masking = (await ask("context", { results }, ctx)).masking ?? masking;
      if (masking) messages = mask(messages, masking);
    }
    return { messages: plan.pruned?.length ? prune(messages, plan.pruned) : messages };
  });

  on("tool_execution_start", ({ toolCallId, args }) => void unfinished.set(toolCallId, args));

  on("tool_result", async (event, ctx) => {
    const { toolName, toolCallId, parentToolCallId, input, isError, structuredContent } = event;
    unfinished.delete(toolCallId);
    const fields = { toolName, toolCallId, parentToolCallId, input, isError };
    fields.content = event.content.map(({ type, text }) => ({ type, text }));
    fields.structuredContent = { exit_code: structuredContent?.exit_code };
    fields.details = { fullOutputPath: event.details?.fullOutputPath };
    if (toolName === "codemode") fields.details.calls = event.details?.calls;
    const answer = await ask("tool_result", fields, ctx);
    tell(answer, { triggerTurn: false }); // joins the next request, and never causes one
    if (!isText(answer.replacement)) return undefined;
    return { content: [{ type: "text", text: answer.replacement }], structuredContent };
  });

  // A call that never ran has no `tool_result`.
  on("tool_execution_end", async ({ toolName, toolCallId, parentToolCallId, result }, ctx) => {
    const input = unfinished.get(toolCallId);
    if (!unfinished.delete(toolCallId)) return;
    const fields = { toolName, toolCallId, parentToolCallId, input, content: result?.content };
    tell(await ask("tool_execution_end", fields, ctx), { triggerTurn: false });
  });

  on("turn_end", ({ message, toolResults }, ctx) => {
    // Older versions report Esc during a tool call as an error.
    stopReason = ctx.signal?.aborted ? "aborted" : message.stopReason;
    goesOn = toolResults.length > 0;
    if (goesOn) narrow(ctx); // a summary after the last answer might never be read
  });

  for (const name of ["turn_start", "session_before_compact"]) on(name, () => widen());

  on("agent_end", () => {
    widen();
    goesOn = false;
  });

  on("session_compact", async ({ willRetry }, ctx) => {
    const answer = await ask("session_compact", {}, ctx);
    tell(answer, goesOn || willRetry ? { deliverAs: "steer" } : { triggerTurn: false });
  });

  on("agent_settled", async ({ aborted }, ctx) => {
    await ask("agent_settled", { aborted, stopReason }, ctx);
  });

  on("session_shutdown", async ({ reason }, ctx) => {
    widen();
    await ask("session_shutdown", { reason }, ctx);
  });

  pi.registerCommand("te", {
    description: "TokenEconomizer: status, report, session, limits, config, or any te command",
    async handler(args, ctx) {
      const { reply } = await ask("command", { args }, ctx, LONG_WAIT_MS);
      const silent = "TokenEconomizer did not answer. Run `te doctor` in a terminal.";
      show(ctx, typeof reply === "string" ? reply.trimEnd() : silent);
    },
  });

  for (const [key, attach] of levers) {
    try {
      attach({ pi, on, ask, tell, show, value: () => plan.settings?.[key] });
    } catch {
      // The others still work.
    }
  }
}

export default function (pi) {
  try {
    if (!process.env.TE_SIDECALL) connect(pi);
  } catch {
    // An extension that throws here stops Pi from starting.
  }
}
