import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";

import { Machine, REPO } from "../support/sayso.mjs";
import { each, hostedCall, OLD_REFUSAL, PROJECT, ran, replayed, result, runs, save, simulate, STARTER, used, withRules } from "./history.mjs";

function change(t) {
  const machine = new Machine(t);
  const history = save(machine, "a.jsonl", [
    ran("push", "git push"),
    ran("look", "ls"),
    ran("test", "make test"),
    ran("deploy", "ls && make deploy"),
    result("deploy", OLD_REFUSAL, true),
    ran("curl", "curl example.org"),
  ]);
  const old = save(machine, "old.json", withRules(runs("net", "deny", "curl *")));
  const draft = save(machine, "new.json", withRules(runs("make", "allow", "make *"), runs("no-push", "deny", "git push *"), runs("net", "ask", "curl *"), runs("idle", "deny", "halt")));
  return { machine, history, old, draft, args: ["--policy", draft, "--against", old, history] };
}

test("two policies: transitions, and each changed call with both reasons, loosenings first", async (t) => {
  const { machine, args } = change(t);
  const summary = await simulate(machine, ...args);
  assert.deepEqual([summary.calls, summary.effects, summary.changed, summary.loosened], [5, { allow: 3, inherit: 0, ask: 1, deny: 1 }, 4, 3]);
  assert.deepEqual(summary.transitions.map(Object.values), [["inherit", "allow", 2], ["deny", "ask", 1], ["inherit", "deny", 1]]);
  assert.deepEqual(
    summary.changes.map(({ id, before, after }) => [id, before.rule_id, after.rule_id]),
    [["deploy", null, "make"], ["test", null, "make"], ["curl", "net", "net"], ["push", null, "no-push"]],
  );
  assert.deepEqual([summary.denied_now_allowed, summary.overruled.map(({ id }) => id), summary.unused_rules], [1, ["deploy"], ["idle"]]);

  const figures = [
    ...summary.rules.map(({ name, calls }) => [["--rule", name], calls]),
    ...summary.transitions.map(({ from, to, calls }) => [["--was", from, "--effect", to], calls]),
    [["--project", PROJECT, "--tool", "bash"], 5],
    [["--prompts"], summary.prompts],
    [["--recorded", "denied"], 1],
  ];
  for (const [filter, calls] of figures) assert.equal((await simulate(machine, ...args, ...filter)).matches.length, calls, filter.join(" "));
  const { stdout } = await machine.run(["simulate", ...args]);
  assert.match(stdout, /Denied by a person, and allowed by this policy \(1\)\n\nBash {2}ls && make deploy\n {2}was inherit .*\n {2}now allow +The rule make/);
});

test("--fail-on loosened exits 2 on a loosening alone, whatever is listed", async (t) => {
  const { machine, args, history, old } = change(t);
  const code = async (...args) => (await machine.run(["simulate", "--fail-on", "loosened", ...args])).code;
  assert.equal(await code(...args), 2);
  assert.equal(await code(...args, "--tool", "Read", "--json"), 2);
  assert.equal(await code("--policy", old, "--against", save(machine, "starter.json", STARTER), history), 0);
  assert.equal(await code(history), 1);
  machine.setPolicy("{");
  assert.equal(await code("--against", old, history), 1);
});

test("an agent's text stays text in a terminal and in Markdown, where secrets are hidden", async (t) => {
  const machine = new Machine(t);
  const token = `ghp_${"a1B2".repeat(9)}`;
  const file = save(machine, "a.jsonl", [ran("a", `echo '\u001b[2J\u202e ${token} \`\` | <img src=x>\n# @all'`)]);
  const [terminal, markdown] = await Promise.all([[], ["--markdown"]].map((form) => machine.run(["simulate", "--calls", ...form, file])));
  for (const { stdout } of [terminal, markdown]) assert.ok(stdout.includes("⟨U+001B⟩[2J⟨U+202E⟩"), stdout);
  assert.ok(!markdown.stdout.includes(token));
  assert.match(markdown.stdout, /\n\| ``` Bash echo .* `` \\\| <img src=x>⏎# @all' ``` \|/);
});

test("a hosted agent's configuration comes before the policy, and auto is never guessed", async (t) => {
  const machine = new Machine(t, withRules(runs("tests", "allow", "make test", { scope: { source: "managed" } }), runs("no", "deny", "halt")));
  const read = (id, verdict) => hostedCall(id, "", { name: "read", input: { file_path: "a" }, evaluation: verdict && { type: "auto", evaluated_permission: { type: verdict } } });
  const custom = { type: "agent.custom_tool_use", id: "refund", name: "refund", input: {} };
  const events = [hostedCall("test", "make test"), hostedCall("halt", "halt"), hostedCall("ls", "ls"), read("ran", "allow"), read("refused", "deny"), read("asked", "ask"), read("new"), custom];
  const outcomes = async (agent) => each(await replayed(machine, "--agent", agent, save(machine, "a.jsonl", events)), (call) => call.after.outcome);
  assert.deepEqual(await outcomes(join(REPO, "tests/managed/agents/auto.md")), {
    test: "allowed",
    halt: "denied",
    ls: "held",
    ran: "auto_allowed",
    refused: "auto_denied",
    asked: "held",
    new: "server_decides",
    refund: "not_enabled",
  });
  const defaults = save(machine, "agent.json", { name: "Plain", tools: [{ type: "agent_toolset_20260401" }] });
  assert.equal((await outcomes(defaults)).halt, "runs_unseen");
  const strict = save(machine, "strict.json", { name: "Strict", tools: [{ type: "custom", name: "refund", permission_policy: { type: "always_ask" }, input_schema: { required: ["amount"] } }] });
  assert.equal((await outcomes(strict)).refund, "denied");
});

test("each permission mode has its own outcome for what no rule decides", async (t) => {
  const machine = new Machine(t);
  const write = (id, file_path) => used(id, "Write", { file_path, content: "" });
  const file = save(machine, "a.jsonl", [ran("make", "make"), write("inside", "src/a"), write("outside", "/tmp/a")]);
  const expected = {
    default: ["own_rules", "own_rules", "own_rules"],
    acceptEdits: ["own_rules", "runs_by_mode", "own_rules"],
    plan: ["server_decides", "own_rules", "own_rules"],
    auto: Array(3).fill("server_decides"),
    dontAsk: Array(3).fill("refused_by_mode"),
    bypassPermissions: Array(3).fill("runs_by_mode"),
  };
  for (const [mode, outcomes] of Object.entries(expected)) {
    assert.deepEqual(Object.values(each(await replayed(machine, "--mode", mode, file), (call) => call.after.outcome)), outcomes, mode);
  }
});
