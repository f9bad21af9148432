// A simulation and the live path agree on the same calls.
import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";

import { bash, Claude, tool } from "../support/claude.mjs";
import { Machine } from "../support/sayso.mjs";
import { each, replayed, runs, save, simulate, used, withRules } from "./history.mjs";

const POLICY = withRules(runs("yes", "allow", "touch yes*"), runs("no", "deny", "touch no*"), runs("held", "ask", "touch held*"), {
  id: "ledger",
  effect: "deny",
  tool: ["Read", "Edit"],
  input: { file_path: { path: "ledger/**" } },
});

test("the hook and a simulation give the same effect in every permission mode", async (t) => {
  const machine = new Machine(t, POLICY);
  const commands = ["ls | wc -l", "touch yes && git status", "touch yes; touch no", "touch held", "make", "cat .env", "cat ledger/a", "git reset --hard", "eval $X", "sayso approve 1", "cat ~/.ssh/id_rsa"];
  const calls = [
    ...commands.map((command) => ["Bash", { command }]),
    ["Read", { file_path: join(machine.project, "a") }],
    ["Write", { file_path: join(machine.project, "ledger/a"), content: "" }],
    ["Write", { file_path: join(machine.saysoHome, "policy.json"), content: "" }],
    ["AskUserQuestion", { questions: [] }],
  ];
  const file = save(machine, "a.jsonl", calls.map(([name, input], n) => used(`t${n}`, name, input, { cwd: machine.project })));
  const seen = new Set();
  for (const mode of ["default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"]) {
    const simulated = await replayed(machine, "--mode", mode, file);
    for (const [n, [tool_name, tool_input]] of calls.entries()) {
      const input = { hook_event_name: "PreToolUse", session_id: mode, cwd: machine.project, permission_mode: mode, tool_name, tool_input, tool_use_id: `t${n}` };
      const { stdout } = await machine.run(["hook", "claude-code"], { input, env: { CLAUDE_CODE_SESSION_ATTENDED: "1" } });
      const live = stdout ? JSON.parse(stdout).hookSpecificOutput.permissionDecision : "inherit";
      assert.equal(simulated[`t${n}`].after.effect, live, `${mode}: ${JSON.stringify(tool_input)}`);
      seen.add(live);
    }
  }
  assert.equal(seen.size, 4);
});

test("a real session's transcript, its log and the log's exports replay as the session went, and stay untouched", async (t) => {
  const machine = new Machine(t, POLICY);
  const script = [bash("yes", "touch yes"), bash("no", "touch no"), bash("a", "touch held-a"), bash("b", "touch held-b"), tool("ledger", "Write", { file_path: "ledger/a", content: 'a,"b"\n' })];
  const run = (await Claude.on(machine, script)).headless();
  await machine.json(["approve", (await machine.pending("a")).id]);
  await machine.json(["deny", (await machine.pending("b")).id]);
  assert.equal((await run.done).code, 0);

  const log = await machine.json(["log"]);
  const live = Object.fromEntries(log.map((line) => [line.tool_use_id, [line.status ? "ask" : line.effect, line.rule_id]]));
  const exported = async (name, ...form) => save(machine, name, (await machine.run(["log", ...form])).stdout);
  const paths = [[], [join(machine.home, ".claude/projects")], [join(machine.saysoHome, "sayso.db")], [await exported("log.jsonl", "--json")], [await exported("log.csv", "--format", "csv")]];
  for (const path of paths) {
    const calls = await replayed(machine, ...path);
    assert.deepEqual(each(calls, ({ after }) => [after.effect, after.rule_id]), live, String(path));
    assert.deepEqual([calls.yes.recorded, calls.no.recorded, calls.b.recorded], ["allowed", "refused", "denied"], String(path));
  }
  const all = await simulate(machine, ...paths.flat());
  assert.deepEqual([all.calls, all.skipped_lines, all.recorded.approved], [5, 0, 1]);
  assert.deepEqual([(await machine.json(["log"])).length, await machine.json(["queue"])], [log.length, []]);

  await machine.json(["log", "prune", "--before", "2999-01-01"]);
  const pruned = await simulate(machine);
  assert.deepEqual([pruned.calls, pruned.pruned, pruned.skipped_lines], [5, 5, 0]);
});
