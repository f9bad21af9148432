// Each folder holds a store and a policy as that format wrote them. Never rewrite one: every later version must open it whole.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { jsonLines, Machine, REPO } from "../support/sayso.mjs";

/** A later version may add fields. */
function assertHolds(found, stored, where) {
  if (stored === null || typeof stored !== "object") return assert.equal(found, stored, where);
  if (Array.isArray(stored)) assert.equal(found.length, stored.length, where);
  for (const key of Object.keys(stored)) assertHolds(found?.[key], stored[key], `${where}.${key}`);
}

test("format 1 opens whole, decides as it did, and takes new calls", async (t) => {
  const machine = new Machine(t);
  const fixture = (name) => join(REPO, "tests/formats/1", name);
  const lines = (name) => jsonLines(readFileSync(fixture(name), "utf8"));
  for (const name of ["policy.json", "sayso.db"]) copyFileSync(fixture(name), join(machine.saysoHome, name));

  assertHolds(await machine.json(["log"]), lines("log.jsonl"), "log");
  for (const documents of lines("documents.jsonl")) assertHolds(await machine.show(documents.approval.id), documents, "show");

  const calls = [
    ["tests", "allow", "Bash", { command: "cargo test -q" }],
    ["docs", "allow", "WebFetch", { url: "https://docs.example.com/a" }],
    ["ledger", "deny", "Read", { file_path: "ledger/2026.csv" }],
    ["refunds", "ask", "refund", { order: { total: 250 } }],
    ["release", "ask", "mcp__forge__publish", { tag: "v2", draft: false }],
  ].map(([rule_id, effect, name, input]) => ({ expected: { rule_id, effect }, call: { name, input, cwd: "/home/dev/shop" } }));
  const verdicts = await machine.json(["check"], { input: calls.map(({ call }) => JSON.stringify(call)).join("\n") });
  assertHolds(verdicts, calls.map(({ expected }) => expected), "check");

  assert.equal((await machine.run(["ask"], { input: { ...calls[0].call, id: "new" } })).code, 0);
  assert.equal((await machine.json(["log", "verify"]))[0].ok, true);
});
