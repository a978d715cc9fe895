// TokenEconomizer as a Pi package. It loads the adapter's bridge, unless `te setup` has put that
// among the user's extensions or `te` is not installed.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const ADAPTER = beside("../../packages/te-pi/src/te_pi/");

function bridge(hook) {
  const read = (name) => readFileSync(ADAPTER + name, "utf8");
  const levers = readdirSync(ADAPTER + "levers").map((name) => `\n{\n${read(`levers/${name}`)}}\n`);
  const text = read("bridge.js").replace('"@HOOK@"', () => JSON.stringify(hook)) + levers.join("");
  return import(`data:text/javascript;base64,${Buffer.from(text).toString("base64")}`);
}

export default async function (pi) {
  try {
    if (process.env.TE_SIDECALL) return;
    const options = { input: "", encoding: "utf8", timeout: 15_000, killSignal: "SIGKILL" };
    const said = execFileSync(beside("../hook"), ["pi", "load"], options);
    if (!said.startsWith("{")) return (await bridge(said)).default(pi);
    const advice = JSON.parse(said).systemMessage;
    const advise = (_, ctx) => (ctx.hasUI ? ctx.ui.notify(advice, "info") : console.error(advice));
    if (advice) pi.on("session_start", advise);
  } catch {
    // An extension that throws here stops Pi from starting.
  }
}
