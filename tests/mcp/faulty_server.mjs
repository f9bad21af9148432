// An MCP server whose tools misbehave as their names say. It logs each line that it receives.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const [log, mode] = process.argv.slice(2);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const taking = (type) => ({ type: "object", properties: { path: { type } } });
const schemas = {
  ...Object.fromEntries(["echo", "crash", "junk", "chatty", "slow", "hang", "retype"].map((name) => [name, taking("string")])),
  broken: { type: "object", properties: { path: { type: 12 } } },
  remote: { type: "object", $ref: "http://127.0.0.1:9/schema.json" },
  bare: undefined,
};

function list({ cursor = "0" } = {}) {
  const [name, inputSchema] = Object.entries(schemas)[cursor];
  const next = Number(cursor) + 1;
  return { tools: [{ name, inputSchema }], nextCursor: next < Object.keys(schemas).length ? String(next) : undefined };
}

if (mode === "stubborn") {
  setInterval(() => {}, 1000);
  appendFileSync(log, `pid ${process.pid}\n`);
}

for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(log, `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/list") {
    send(mode === "no-list" ? { id, error: { code: -32601, message: "no listing today" } } : { id, result: list(params) });
  } else if (method === "tools/call") {
    if (params.name === "crash") process.exit(3);
    if (["junk", "chatty", "slow"].includes(params.name)) console.log("Loading...");
    if (params.name === "slow") await sleep(11_500);
    if (params.name === "retype") {
      schemas.echo = taking("number");
      send({ method: "notifications/tools/list_changed" });
    }
    if (!["junk", "hang"].includes(params.name)) send({ id, result: { content: [{ type: "text", text: "ran" }] } });
  } else if (id !== undefined) {
    send({ id, result: {} });
  }
}
