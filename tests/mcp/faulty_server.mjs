// An MCP server whose tools misbehave as their names say. It logs each line that it receives.
import { appendFileSync, closeSync, existsSync, readSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [log, mode] = process.argv.slice(2);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const taking = (type) => ({ type: "object", properties: { path: { type } } });
const schemas = {
  ...Object.fromEntries(["echo", "crash", "junk", "chatty", "slow", "hang", "retype", "glued", "deaf", "busy"].map((name) => [name, taking("string")])),
  broken: { type: "object", properties: { path: { type: 12 } } },
  remote: { type: "object", $ref: "http://127.0.0.1:9/schema.json" },
  bare: undefined,
  cut: { type: "object", description: "half of \ud83d" },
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

/** Reads only between calls, as a server with one thread does. A carriage return ends a line too. */
function* lines() {
  const chunk = Buffer.alloc(4096);
  for (let rest = "", length; (length = readSync(0, chunk)); ) {
    const whole = (rest + chunk.toString("utf8", 0, length)).split(/[\r\n]/);
    rest = whole.pop();
    yield* whole;
  }
}

for (const line of lines()) {
  appendFileSync(log, `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/list") {
    send(mode === "no-list" ? { id, error: { code: -32601, message: "no listing today" } } : { id, result: list(params) });
  } else if (method === "tools/call") {
    if (params.name === "crash") process.exit(3);
    if (["junk", "chatty", "slow"].includes(params.name)) console.log("Loading...");
    if (params.name === "slow") await sleep(11_500);
    if (params.name === "glued") process.stdout.write("50%...");
    while (params.name === "busy" && !existsSync(`${log}.go`)) await sleep(20);
    if (params.name === "deaf") {
      closeSync(0);
      send({ id, result: { content: [] } });
      await sleep(20_000);
    }
    if (params.name === "retype") {
      schemas.echo = taking("number");
      send({ method: "notifications/tools/list_changed" });
    }
    if (!["junk", "hang"].includes(params.name)) send({ id, result: { content: [{ type: "text", text: "ran" }] } });
  } else if (id !== undefined) {
    send({ id, result: {} });
  }
}
