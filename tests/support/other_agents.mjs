// The real Codex CLI and Gemini CLI on a scratch machine, each connected to Sayso and to a scripted model on loopback.
// A script is a list of calls, one for each turn. After the last one the model says "Done."
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { AGENT_BIN } from "./sayso.mjs";

/** Serves `answer(path, body)`, a list of server-sent events or one JSON value, and returns the URL. */
async function serveModel(machine, answer) {
  const server = createServer(async (request, response) => {
    const reply = request.method === "POST" ? answer(request.url, await json(request)) : undefined;
    if (reply === undefined) return response.writeHead(404).end();
    if (!Array.isArray(reply)) return response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
    response.setHeader("content-type", "text/event-stream");
    response.end(reply.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  machine.onEnd(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export const codexCall = (name, args, more) => ({ type: "function_call", name, arguments: JSON.stringify(args), ...more });
export const patchOf = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");

export class Codex {
  /** The text of each tool result that the model has received, in order. */
  results = [];

  /** A call is a Responses API item without its id, such as `{type: "function_call", name, arguments}`. */
  static async on(machine, calls, config = "") {
    const codex = Object.assign(new Codex(), { machine, folder: join(machine.home, ".codex") });
    const url = await serveModel(machine, (path, body) => {
      if (!path.endsWith("/responses")) return undefined;
      const outputs = body.input.filter((item) => item.type?.endsWith("_call_output"));
      codex.results = outputs.map(({ output }) => (typeof output === "string" ? output : JSON.stringify(output)));
      const call = calls[outputs.length];
      const item = call
        ? { call_id: `call_${outputs.length + 1}`, ...call }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
      return [
        { type: "response.created", response: { id: "response" } },
        { type: "response.output_item.done", item },
        { type: "response.completed", response: { id: "response" } },
      ];
    });
    mkdirSync(codex.folder, { recursive: true });
    writeFileSync(
      join(codex.folder, "config.toml"),
      `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_MODEL_KEY"
${config}`,
    );
    await machine.json(["connect", "codex"]);
    return codex;
  }

  start({ trustingAnyHook = false } = {}) {
    const trust = trustingAnyHook ? ["--dangerously-bypass-hook-trust"] : [];
    const all = ["exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", ...trust, "go"];
    return this.machine.spawn(join(AGENT_BIN, "codex"), all, { env: { SCRIPTED_MODEL_KEY: "dummy" } });
  }
}

export class Gemini {
  /** The text of each tool result that the model has received, in order. */
  results = [];

  /** A call is `{name, args}`. */
  static async on(machine, calls, settings = {}) {
    const gemini = Object.assign(new Gemini(), { machine, folder: join(machine.home, ".gemini") });
    gemini.url = await serveModel(machine, (path, body) => {
      if (path.includes(":countTokens")) return { totalTokens: 1 };
      const reply = (part) => ({ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] });
      if (!path.includes(":streamGenerateContent")) return reply({ text: "{}" });
      const outputs = body.contents.flatMap(({ parts }) => parts).filter((part) => part.functionResponse);
      gemini.results = outputs.map((part) => JSON.stringify(part.functionResponse.response));
      const call = calls[outputs.length];
      return [reply(call ? { functionCall: call } : { text: "Done." })];
    });
    mkdirSync(gemini.folder, { recursive: true });
    const quiet = {
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
    };
    writeFileSync(join(gemini.folder, "settings.json"), JSON.stringify({ ...quiet, ...settings }, null, 2));
    await machine.json(["connect", "gemini"]);
    return gemini;
  }

  start() {
    const args = ["--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt", "go"];
    const env = { GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: this.url, GEMINI_CLI_NO_RELAUNCH: "true" };
    return this.machine.spawn(join(AGENT_BIN, "gemini"), args, { env });
  }
}
