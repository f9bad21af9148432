// What the MCP gate adds to an allowed call, beside a direct connection to the same server.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { allowingAllBut, connect, EVERYTHING, gated, textOf } from "../tests/mcp/support.mjs";
import { benchmark, median, options, report } from "./support/measure.mjs";

const MEGABYTE = 1e6;
const WARM_UP_ROUNDS = 5;

/** The median milliseconds of each function. They take turns, with a pause as between real calls. */
async function inTurns(rounds, ...contenders) {
  const times = contenders.map(() => []);
  for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      await sleep(1);
      const started = performance.now();
      await contender();
      if (round >= 0) times[index].push(performance.now() - started);
    }
  }
  return times.map(median);
}

// It answers with as many bytes as it is asked for. The official client would take far longer than the gate to read them.
const SIZED_SERVER = `
  const tools = [{ name: "text", inputSchema: { type: "object" } }];
  require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const text = (size) => '{"content":[{"type":"text","text":"' + ("x".repeat(78) + "\\\\n").repeat(size / 80) + '"}]}';
    const result = method === "tools/list" ? JSON.stringify({ tools }) : text(params.arguments.size);
    console.log('{"jsonrpc":"2.0","id":' + JSON.stringify(id) + ',"result":' + result + "}");
  });`;

function sizedCaller(machine, [program, ...args]) {
  const child = spawn(program, args, { env: machine.env, stdio: ["pipe", "pipe", "inherit"] });
  machine.onEnd(() => (child.stdin.end(), once(child, "exit")));
  let [id, received, answered] = [0, 0];
  child.stdout.on("data", (chunk) => ((received += chunk.length), chunk.at(-1) === 10 && answered()));
  return async (size) => {
    received = 0;
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method: "tools/call", params: { name: "text", arguments: { size } } })}\n`);
    await new Promise((resolve) => (answered = resolve));
    assert.ok(received > size);
  };
}

await benchmark(
  "MCP gate, median per call",
  async (machine) => {
    const clients = [await connect(machine, [EVERYTHING]), await connect(machine, gated("--", EVERYTHING))];
    const echo = (client) => async () => assert.equal(textOf(await client.callTool({ name: "echo", arguments: { message: "hi" } })), "Echo: hi");
    const [direct, behindGate] = await inTurns(2000, ...clients.map(echo));
    report("official client to server-everything, direct", direct, "ms");
    report("added by the gate, log row included", behindGate - direct, "ms", { atMost: 0.3 });

    const server = [process.execPath, "--eval", SIZED_SERVER];
    const callers = [sizedCaller(machine, server), sizedCaller(machine, gated("--", ...server))];
    const added = {};
    for (const megabytes of [1, 10, ...(options.large ? [100] : [])]) {
      const [alone, withGate] = await inTurns(300 / megabytes, ...callers.map((call) => () => call(megabytes * MEGABYTE)));
      added[megabytes] = withGate - alone;
      report(`${megabytes} MB result, direct`, alone, "ms");
      report(`${megabytes} MB result, added by the gate`, added[megabytes], "ms");
    }
    report("added per megabyte at 10 MB, against 1 MB", added[10] / 10 / added[1], "times", { atMost: 2 });
  },
  allowingAllBut(["deny", "get-env"]),
);
