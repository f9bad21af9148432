import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Machine, until } from "../support/sayso.mjs";

const POLICY = { version: 1, default: "ask", rules: [{ id: "lookups", effect: "allow", tool: "lookup" }] };
const call = (input, id = "a") => `{"id":"${id}","name":"lookup","input":${input}}`;
const nested = (depth) => `{"a":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;

async function assertRefused(machine, input, cause) {
  const { code, stdout, stderr } = await machine.run(["ask"], { input });
  assert.deepEqual([code, stdout], [1, ""]);
  assert.match(stderr, cause);
}

test("a call that cannot be read is an error that names the cause", async (t) => {
  const machine = new Machine(t, POLICY);
  for (const [input, cause] of [
    ["", /not JSON/],
    [call("{}").slice(0, -1), /not JSON/],
    ['{"name":"lookup","input":{}}', /no "id"/],
    [call("{}", ""), /id must have/],
    [call("[]"), /must be a JSON object/],
    [call('{"a":1,"a":2}'), /repeated/],
    ['{"id":"a","name":"wipe","name":"lookup","input":{}}', /duplicate field/],
    [call(nested(129)), /deeper than 128/],
    [call(nested(1_000_000)), /deeper than 128/],
    [call(`{"a":"${"x".repeat(17 * 2 ** 20)}"}`), /16 MB/],
    [Buffer.from(call('{"a":"\xff"}'), "latin1"), /not JSON/],
  ]) {
    await assertRefused(machine, input, cause);
  }
  assert.equal((await machine.run(["ask"], { input: `\ufeff${call(nested(128))}\r\n` })).code, 0);
});

test("a damaged store allows nothing and is left as it is", async (t) => {
  const machine = new Machine(t, POLICY);
  const store = join(machine.saysoHome, "sayso.db");
  writeFileSync(store, "not a database ".repeat(500));
  await assertRefused(machine, call("{}"), /store is damaged/);
  assert.equal(readFileSync(store, "utf8"), "not a database ".repeat(500));
});

test("a store that is locked, or from a newer version, allows nothing", async (t) => {
  const machine = new Machine(t, POLICY);
  await machine.json(["queue"]);
  const other = machine.spawn("sqlite3", [join(machine.saysoHome, "sayso.db")], { keepStdin: true });
  other.stdin.write("BEGIN IMMEDIATE;\nSELECT 'locked';\n");
  await until("the lock", () => other.output.stdout.includes("locked"));
  await assertRefused(machine, call("{}"), /store is locked/);
  other.stdin.end("PRAGMA user_version = 99;\nCOMMIT;\n");
  await other.done;
  await assertRefused(machine, call("{}"), /format 99, which a newer version wrote/);
});

test("a mistaken command line exits 1, since 2 means a denial", async (t) => {
  const machine = new Machine(t);
  assert.equal((await machine.run(["approve"])).code, 1);
  assert.match((await machine.run(["approve", "apr_0"])).stderr, /no call has the id/);
});
