import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import addFormats from "ajv-formats";
import Ajv from "ajv/dist/2020.js";
import { Machine, REPO, SAYSO, until } from "../support/sayso.mjs";

const POLICY = {
  version: 4,
  default: "inherit",
  rules: [
    { id: "lookups", effect: "allow", tool: "lookup" },
    { id: "no-wipe", effect: "deny", tool: "wipe", reason_code: "too_risky" },
    { id: "big", effect: "ask", tool: "refund", input: { amount: { minimum: 100 } }, reason_code: "money", expires_in: "15m" },
  ],
};
const refund = (id, amount = 500) => ({ input: { id, name: "refund", input: { amount }, session_id: "shop" } });
const isEntry = addFormats(new Ajv()).compile(JSON.parse(readFileSync(join(REPO, "docs/schemas/entry.schema.json"))));

test("a held call waits, is approved once, and leaves its three documents", async (t) => {
  const machine = new Machine(t, POLICY);
  const asking = machine.start(["ask"], refund("one"));
  const entry = await machine.pending("one");
  assert.ok(isEntry(entry), JSON.stringify(isEntry.errors));
  assert.deepEqual([entry.matched_rule, entry.policy_version], ["big", 4]);
  assert.equal(Date.parse(entry.expires_at) - Date.parse(entry.created_at), 15 * 60_000);

  const [decision] = await machine.json(["approve", entry.id, "--note", "checked"]);
  const { code, stdout } = await asking.done;
  const writeBack = { tool_use_id: "one", effect: "allow", rule_id: "big", reason_code: "money", wrote_back: true };
  assert.deepEqual([code, JSON.parse(stdout)], [0, writeBack]);
  const shown = await machine.show(entry.id);
  assert.deepEqual(shown.approval, { ...entry, status: "approved" });
  assert.deepEqual([shown.decision, shown.write_back, shown.context.channel], [decision, writeBack, "cli"]);
  assert.equal(decision.actor, `user:${userInfo().username}`);

  const late = await machine.run(["deny", entry.id]);
  assert.equal(late.code, 1);
  assert.match(late.stderr, new RegExp(`already approved by ${decision.actor}`));
  const repeat = await machine.run(["ask"], refund("one"));
  assert.deepEqual([repeat.code, JSON.parse(repeat.stdout).reason_code], [2, "duplicate_call"]);
});

test("rules answer at once, inherit asks, and the log holds every call", async (t) => {
  const machine = new Machine(t, POLICY);
  assert.equal((await machine.run(["ask"], { input: { id: "a", name: "lookup", input: {} } })).code, 0);
  const denied = await machine.run(["ask"], { input: { id: "b", name: "wipe", input: {} } });
  assert.equal(JSON.parse(denied.stdout).message, "Denied by rule no-wipe (too_risky). Do not retry this call.");
  const small = machine.start(["ask"], refund("c", 5));
  await machine.json(["deny", (await machine.pending("c")).id, "-m", "Use the portal."]);
  assert.match(JSON.parse((await small.done).stdout).message, /Use the portal\. Do not retry/);

  const ids = async (...filter) => (await machine.json(["log", ...filter])).map((line) => line.tool_use_id);
  assert.deepEqual(await ids(), ["c", "b", "a"]);
  assert.deepEqual(await ids("--effect", "deny"), ["c", "b"]);
  assert.deepEqual(await ids("--actor", "policy", "--since", "1h", "-n", "1"), ["b"]);
  assert.deepEqual(await ids("--until", "2020-01-01"), []);
  assert.equal((await machine.json(["log", "verify"]))[0].ok, true);
});

test("an input that fails its schema is denied and never queued", async (t) => {
  const machine = new Machine(t, POLICY);
  const input_schema = { type: "object", required: ["order"] };
  const { code, stdout } = await machine.run(["ask"], { input: { ...refund("a").input, input_schema } });
  assert.deepEqual([code, JSON.parse(stdout).reason_code], [2, "schema_invalid"]);
  assert.equal((await machine.show("a")).approval, null);
});

test("the input comes back as sent, and cannot drive the terminal", async (t) => {
  const machine = new Machine(t, POLICY);
  const input = '{"z":1.10,"10":-0,"big":123456789012345678901234567890,"e":1e400,"text":"\\u00e9 é 😀"}';
  machine.start(["ask"], { input: `{"id":"a","name":"odd","input":${input}}` });
  machine.start(["ask"], { input: { id: "b\u001b[2J", name: "x\u001b[2J", input: { command: "ls\u202e\r\u001b[2K\u009b" } } });
  await Promise.all([machine.pending("a"), machine.pending("b\u001b[2J")]);
  assert.ok((await machine.run(["queue", "--json"])).stdout.includes(`"input":${input},`));
  for (const args of [["queue"], ["queue", "--json"], ["log"], ["show", "b\u001b[2J"], ["deny", "b\u001b[2J"]]) {
    const { code, stdout, stderr } = await machine.run(args);
    assert.equal(code, 0);
    assert.doesNotMatch((stdout + stderr).replaceAll("\n", ""), /\p{C}/u, args.join(" "));
  }
});

test("a call is withdrawn when its waiter or its asker dies", async (t) => {
  const machine = new Machine(t, POLICY);
  const waiter = machine.start(["ask"], refund("a"));
  const asker = machine.spawn("sh", ["-c", '"$0" ask; true', SAYSO], refund("b"));
  await Promise.all([machine.pending("a"), machine.pending("b")]);
  waiter.kill("SIGKILL");
  asker.kill("SIGKILL");
  await until("an empty queue", async () => (await machine.json(["queue"])).length === 0);
  for (const id of ["a", "b"]) {
    const { approval, decision } = await machine.show(id);
    assert.deepEqual([approval.status, decision.reason_code], ["expired", "withdrawn"]);
  }
});

test("a call is withdrawn when nobody reads its answer any more", async (t) => {
  const machine = new Machine(t, POLICY);
  const waiter = machine.start(["ask"], refund("a"));
  await machine.pending("a");
  waiter.stdout.destroy();
  await until("an empty queue", async () => (await machine.json(["queue"])).length === 0, 10_000);
  assert.equal((await machine.show("a")).decision.reason_code, "withdrawn");
});

test("an allow that cannot be printed is recorded as without effect, and is used up", async (t) => {
  const machine = new Machine(t, POLICY);
  for (const call of [refund("held"), { input: { id: "ruled", name: "lookup", input: {} } }]) {
    const asking = machine.spawn("sh", ["-c", 'exec "$0" ask >/dev/full', SAYSO], call);
    if (call.input.id === "held") await machine.json(["approve", (await machine.pending("held")).id]);
    assert.equal((await asking.done).code, 1);
    const { context, write_back } = await machine.show(call.input.id);
    assert.deepEqual([context.delivery?.state, write_back.wrote_back], ["gone", false]);
    assert.equal(JSON.parse((await machine.run(["ask"], call)).stdout).reason_code, "duplicate_call");
  }
});

test("a hosted custom tool does not pass for the built-in one of its name", async (t) => {
  const rules = [{ id: "reads", effect: "allow", tool: "Read" }, { id: "own", effect: "deny", tool: "custom:read" }];
  const machine = new Machine(t, { ...POLICY, rules });
  const ruleFor = async (type) => JSON.parse((await machine.run(["ask"], { input: { type, id: type, name: "read", input: { file_path: "/a" } } })).stdout).rule_id;
  assert.deepEqual([await ruleFor("tool_use"), await ruleFor("agent.custom_tool_use")], ["reads", "own"]);
});

test("while the policy is broken its last good denies hold and everything else is asked", async (t) => {
  const machine = new Machine(t, `\ufeff${JSON.stringify(POLICY, null, 2).replaceAll("\n", "\r\n")}`);
  const lookup = (id) => ({ input: { id, name: "lookup", input: {} } });
  assert.equal((await machine.run(["ask"], lookup("a"))).code, 0);
  machine.setPolicy('{\n  "version": 5,\n  "rulez": []\n}');
  assert.equal((await machine.run(["ask"], { input: { id: "b", name: "wipe", input: {} } })).code, 2);
  machine.start(["ask"], lookup("c"));
  await machine.pending("c");
  assert.match((await machine.run(["queue"])).stderr, /line 3/);
  machine.setPolicy(POLICY);
  assert.equal((await machine.run(["ask"], lookup("d"))).code, 0);
});

test("many processes can create and use one store at once", async (t) => {
  const machine = new Machine(t, POLICY);
  const ask = (n) => machine.run(["ask"], { input: { id: `call-${n % 16}`, name: "lookup", input: {} } });
  const codes = (await Promise.all(Array.from({ length: 32 }, (_, n) => ask(n)))).map(({ code }) => code);
  assert.deepEqual(codes.sort(), [...Array(16).fill(0), ...Array(16).fill(2)]);
  assert.equal((await machine.json(["log", "verify"]))[0].rows, 32);
});

test("Sayso's files are for their owner alone, and check stores nothing", async (t) => {
  const machine = new Machine(t);
  await machine.json(["check", "ls"]);
  assert.deepEqual(readdirSync(machine.saysoHome), []);
  machine.start(["ask"], refund("a"));
  await machine.pending("a");
  for (const name of ["", ...readdirSync(machine.saysoHome, { recursive: true })]) {
    assert.equal(statSync(join(machine.saysoHome, name)).mode & 0o077, 0, name);
  }
});

test("the command links no GUI library", () => {
  assert.doesNotMatch(execFileSync("ldd", [SAYSO], { encoding: "utf8" }), /lib(gtk|gdk|webkit|glib|dbus|X11)/);
});
