// Made-up history in each format that a simulation reads.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const PROJECT = "/home/dev/shop";
export const STARTER = { version: 1, default: "inherit", include: ["read-only", "secrets", "destructive"], rules: [] };
export const OLD_REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected.";

export const withRules = (...rules) => ({ ...STARTER, rules });
export const runs = (id, effect, pattern, rest) => ({ id, effect, tool: "Bash", input: { command: { runs: pattern } }, ...rest });
export const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
export const shell = (command) => ({ name: "Bash", input: { command }, cwd: PROJECT });

const line = (type, content, rest) => ({
  parentUuid: "0c6f1b1e-6f0a-4d0b-9d53-3f1f6f3b7a10",
  isSidechain: false,
  cwd: PROJECT,
  sessionId: "5b1c7d0e-93a4-4c1f-8a57-2f6e0c9d41b3",
  type,
  message: { role: type, content },
  timestamp: "2026-03-01T10:00:00.000Z",
  ...rest,
});

export const said = (text, rest) => line("user", text, rest);
export const used = (id, name, input, rest) => line("assistant", [{ type: "tool_use", id, name, input }], rest);
export const ran = (id, command, rest) => used(id, "Bash", { command }, rest);
export const result = (id, content, is_error, rest) => line("user", [{ tool_use_id: id, type: "tool_result", content, is_error }], rest);

export const hostedCall = (id, command, rest) => ({ type: "agent.tool_use", id, name: "bash", input: { command }, evaluated_permission: "ask", ...rest });

/** Writes a file under the machine's root. A list becomes JSON Lines, and another object JSON. */
export function save(machine, name, content) {
  const path = join(machine.root, name);
  mkdirSync(dirname(path), { recursive: true });
  const isBytes = typeof content === "string" || Buffer.isBuffer(content);
  writeFileSync(path, isBytes ? content : Array.isArray(content) ? lines(content) : JSON.stringify(content));
  return path;
}

export const simulate = async (machine, ...args) => (await machine.json(["simulate", ...args]))[0];

/** Every call, by its id. */
export async function replayed(machine, ...args) {
  const { matches } = await simulate(machine, "--calls", ...args);
  return Object.fromEntries(matches.map((call) => [call.id, call]));
}

export const each = (calls, pick) => Object.fromEntries(Object.entries(calls).map(([id, call]) => [id, pick(call)]));
