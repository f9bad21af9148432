import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { AGENT_BIN, jsonLines, REPO, SAYSO, until } from "../support/sayso.mjs";

export const FILESYSTEM = join(AGENT_BIN, "mcp-server-filesystem");
export const EVERYTHING = join(AGENT_BIN, "mcp-server-everything");
export const serverScript = (name) => [process.execPath, join(REPO, "tests/mcp", name)];

/** A policy that allows the server `srv`, after these `[effect, tool, more]` rules. */
export const allowingAllBut = (...rules) => ({
  version: 1,
  default: "inherit",
  rules: [
    ...rules.map(([effect, tool, more]) => ({ id: `${effect}-${tool}`, effect, tool: `mcp__srv__${tool}`, ...more })),
    { id: "rest", effect: "allow", tool: "mcp__srv__*" },
  ],
});

/** The official client, connected to a command. */
export async function connect(machine, [command, ...args], { env, ...options } = {}) {
  const client = new Client({ name: "test", version: "1" }, options);
  const transport = new StdioClientTransport({ command, args, cwd: machine.project, env: { ...machine.env, ...env }, stderr: "ignore" });
  machine.onEnd(() => client.close());
  await client.connect(transport);
  return client;
}

export const gated = (...server) => [SAYSO, "mcp", "--name", "srv", ...server];

export const textOf = (result) => result.content.map((block) => block.text).join("");

export const nextInQueue = (machine) => until("a held call", async () => (await machine.json(["queue"])).at(-1));

/** The gate in front of faulty_server.mjs or another `upstream`, spoken to line by line. */
export class RawGate {
  constructor(machine, mode = "", upstream = undefined) {
    this.log = join(machine.root, "received.txt");
    upstream ??= ["--", ...serverScript("faulty_server.mjs"), this.log, mode];
    this.process = machine.start(gated(...upstream).slice(1), { keepStdin: true });
  }

  send(message) {
    this.process.stdin.write(`${typeof message === "string" ? message : JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  replies() {
    const { stdout } = this.process.output;
    return jsonLines(stdout.slice(0, stdout.lastIndexOf("\n") + 1));
  }

  /** Sends a message, and returns the next line that comes back and is no notification. */
  async exchange(message) {
    const replies = () => this.replies().filter((reply) => !reply.method);
    const before = replies().length;
    this.send(message);
    return until("a reply", () => replies()[before]);
  }

  async call(id, name, args = {}) {
    const reply = await this.exchange({ id, method: "tools/call", params: { name, arguments: args } });
    assert.equal(reply.id, id);
    return { isError: reply.result.isError ?? false, text: textOf(reply.result) };
  }

  /** The lines about tool calls that reached the server. */
  received() {
    return existsSync(this.log) ? readFileSync(this.log, "utf8").split("\n").filter((line) => /call/i.test(line)) : [];
  }
}
