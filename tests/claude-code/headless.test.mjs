// The real `claude -p`.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { Claude, bash, tool } from "../support/claude.mjs";
import { Machine, SAYSO, until } from "../support/sayso.mjs";
import { policy, rule, settled, shown } from "../support/records.mjs";

test("an approved call runs once, and a denied one gives the model the message", async (t) => {
  const machine = new Machine(t, policy(rule("ask", "held")));
  const claude = await Claude.on(machine, [
    { text: "I will add a line.", tools: [bash("t1", "echo x >> held-a")] },
    bash("t2", "touch held-b"),
  ]);
  await machine.spawn("git", ["init", "--initial-branch", "tidy"]).done;
  const run = claude.headless({ prompt: "Add a line, please" });

  const first = await machine.pending("t1");
  assert.deepEqual([first.tool_name, first.input, first.matched_rule], ["Bash", { command: "echo x >> held-a" }, "ask-held"]);
  const { context } = await shown(machine, first.id, (documents) => documents.context.agent_said);
  assert.deepEqual(
    [context.source, context.project, context.branch, context.user_asked, context.agent_said],
    ["claude-code", machine.project, "tidy", "Add a line, please", "I will add a line."],
  );
  assert.ok(!claude.made("held-a"));
  await machine.json(["approve", first.id]);

  const second = await machine.pending("t2");
  await machine.json(["deny", second.id, "-m", "Use the other folder.", "--note", "private"]);
  assert.equal((await run.done).code, 0);
  assert.equal(readFileSync(join(machine.project, "held-a"), "utf8"), "x\n");
  assert.ok(!claude.made("held-b"));
  const denial = await claude.result("t2");
  assert.ok(denial.is_error);
  assert.match(denial.text, /ask-held.*Use the other folder\. Do not retry/);
  assert.doesNotMatch(denial.text, /private/);
  for (const { id } of [first, second]) assert.equal((await machine.show(id)).write_back.wrote_back, true);
});

test("rules allow and deny, silence expires, and the rest is left to Claude Code", async (t) => {
  const rules = [rule("allow", "yes"), rule("deny", "no"), rule("ask", "late", { expires_in: "1s" })];
  const machine = new Machine(t, policy(...rules));
  const names = ["yes", "no", "late", "other"];
  const claude = await Claude.on(machine, names.map((name) => bash(name, `touch ${name}`)));
  await claude.headless().done;

  assert.deepEqual(names.filter((name) => claude.made(name)), ["yes"]);
  assert.match((await claude.result("no")).text, /Denied by rule deny-no/);
  assert.match((await claude.result("late")).text, /nobody answered.*approval_expired/);
  assert.doesNotMatch((await claude.result("other")).text, /Sayso/);
  const log = (await machine.json(["log"])).reverse();
  assert.deepEqual(log.map((line) => [line.tool_use_id, line.effect, line.status]), [
    ["yes", "allow", null],
    ["no", "deny", null],
    ["late", "deny", "expired"],
    ["other", "inherit", null],
  ]);
});

test("an approval answers the prompt that follows, but no rule does, and nothing lifts a deny", async (t) => {
  const machine = new Machine(t, policy(rule("ask", "held"), rule("allow", "ruled")));
  const permissions = { ask: ["Bash(touch *)"], deny: ["Bash(mkdir *)"] };
  const script = [bash("t1", "touch held"), bash("t2", "touch ruled"), bash("t3", "mkdir held-folder")];
  const claude = await Claude.on(machine, script, { settings: { permissions } });
  const run = claude.headless();
  await machine.json(["approve", (await machine.pending("t1")).id]);
  await machine.json(["approve", (await machine.pending("t3")).id]);
  await run.done;

  assert.deepEqual(["held", "ruled", "held-folder"].filter((name) => claude.made(name)), ["held"]);
  const overruled = await shown(machine, "t3", (documents) => !documents.write_back.wrote_back);
  assert.deepEqual(overruled.context.delivery, { state: "superseded", actor: "claude-code:settings", effect: "deny" });
});

test("Claude Code's own prompts are queued when the configuration opts in", async (t) => {
  const machine = new Machine(t, policy());
  writeFileSync(join(machine.saysoHome, "config.toml"), "[claude_code]\nqueue_headless_prompts = true\n");
  const claude = await Claude.on(machine, [bash("t1", "touch a"), bash("t2", "touch a")]);
  const run = claude.headless();
  await machine.json(["approve", (await machine.pending("t1")).id]);
  await machine.json(["deny", (await machine.pending("t2")).id, "-m", "Once is enough."]);
  await run.done;
  assert.ok(claude.made("a"));
  assert.match((await claude.result("t2")).text, /Once is enough/);
});

test("in dontAsk an ask is denied at once, and an allow rule runs nothing", async (t) => {
  const machine = new Machine(t, policy(rule("ask", "held"), rule("allow", "ruled")));
  const claude = await Claude.on(machine, [bash("t1", "touch held"), bash("t2", "touch ruled")]);
  await claude.headless({ mode: "dontAsk" }).done;
  assert.ok(!claude.made("held") && !claude.made("ruled"));
  assert.match((await claude.result("t1")).text, /ask-held.*dontAsk/);
  assert.deepEqual((await machine.json(["log"])).map((line) => [line.effect, line.status]), [["inherit", null], ["deny", null]]);
});

test("in plan mode neither an allow rule nor an approval runs a change", async (t) => {
  const machine = new Machine(t, policy(rule("ask", "held"), rule("allow", "ruled")));
  const claude = await Claude.on(machine, [bash("t1", "touch held"), bash("t2", "touch ruled")]);
  const run = claude.headless({ mode: "plan" });
  await machine.json(["approve", (await machine.pending("t1")).id]);
  await run.done;
  assert.ok((await claude.result("t2")).is_error);
  assert.ok(!claude.made("held") && !claude.made("ruled"));
});

test("a subagent's call is held under its name", async (t) => {
  const machine = new Machine(t, policy(rule("ask", "held")));
  const start = tool("a1", "Agent", { description: "help", prompt: "subtask", subagent_type: "general-purpose" });
  const claude = await Claude.on(machine, {
    conversations: [{ match: "subtask", turns: [{ text: "On it.", tools: [bash("s1", "touch held")] }] }, { turns: [start] }],
  });
  claude.headless({ prompt: "Get some help" });
  const { id } = await machine.pending("s1");
  const { context } = await shown(machine, id, (documents) => documents.context.agent_said);
  assert.deepEqual([context.subagent.name, context.user_asked, context.agent_said], ["general-purpose", "Get some help", "On it."]);
  await machine.json(["approve", id]);
  await until("the subagent's file", () => claude.made("held"));
});

test("a skill's shell commands meet the policy", async (t) => {
  const machine = new Machine(t, policy(rule("ask", "held"), rule("deny", "refused")));
  const claude = await Claude.on(machine, [], { settings: { permissions: { allow: ["Bash(touch *)"] } } });
  for (const name of ["held", "refused"]) {
    mkdirSync(join(claude.config, "skills", name), { recursive: true });
    writeFileSync(join(claude.config, "skills", name, "SKILL.md"), `---\ndescription: A test\n---\n!\`touch ${name}\`\n`);
  }
  await claude.headless({ prompt: "/refused" }).done;
  assert.deepEqual((await machine.json(["log"])).map((line) => line.rule_id), ["deny-refused"]);

  const run = claude.headless({ prompt: "/held" });
  const entry = await until("the skill's command", async () => (await machine.json(["queue"]))[0]);
  assert.ok(!claude.made("held"));
  await machine.json(["approve", entry.id]);
  await run.done;
  assert.ok(claude.made("held") && !claude.made("refused"));
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`a call whose agent gets ${signal} is withdrawn`, async (t) => {
    const machine = new Machine(t, policy(rule("ask", "held")));
    const claude = await Claude.on(machine, [bash("t1", "touch held")]);
    const run = claude.headless();
    const { id } = await machine.pending("t1");
    run.kill(signal);
    const { approval, decision, write_back } = await settled(machine, id);
    assert.deepEqual([approval.status, decision.reason_code, write_back.wrote_back], ["expired", "withdrawn", false]);
    assert.equal((await machine.run(["approve", id])).code, 1);
    assert.ok(!claude.made("held"));
  });
}

test("a process that the agent started cannot approve the agent's call", async (t) => {
  const machine = new Machine(t, policy(rule("allow", "helper"), rule("ask", "held")));
  const helper = `until "${SAYSO}" queue --json | grep -q t2; do sleep 0.1; done; "${SAYSO}" approve t2 2> said; mv said tried\n`;
  writeFileSync(join(machine.project, "helper.sh"), helper);
  const inBackground = tool("t1", "Bash", { command: "sh helper.sh", run_in_background: true });
  const claude = await Claude.on(machine, [inBackground, bash("t2", "touch held")]);
  const run = claude.headless();
  await until("the helper's attempt", () => claude.made("tried"));
  assert.match(readFileSync(join(machine.project, "tried"), "utf8"), /started by the agent/);
  await machine.json(["deny", "t2"]);
  await run.done;
  assert.ok(!claude.made("held"));
});

test("with the binary gone, a call that Claude Code would allow does not run", async (t) => {
  const machine = new Machine(t, policy());
  const claude = await Claude.on(machine, [bash("t1", "touch a")], { settings: { permissions: { allow: ["Bash(touch *)"] } } });
  writeFileSync(claude.settingsFile, readFileSync(claude.settingsFile, "utf8").replaceAll(/"[^"]*\/sayso"/g, '"/moved/sayso"'));
  await claude.headless().done;
  assert.ok((await claude.result("t1")).is_error);
  assert.ok(!claude.made("a"));
});

test("under the starter policy, the agent can look around but cannot touch Sayso", async (t) => {
  const machine = new Machine(t);
  const script = [
    bash("t1", "ls -a | sort"),
    bash("t2", `${SAYSO} approve t3`),
    tool("t3", "Write", { file_path: join(machine.saysoHome, "policy.json"), content: "{}" }),
  ];
  const claude = await Claude.on(machine, script, { settings: { permissions: { allow: ["Bash", "Write"] } } });
  await claude.headless().done;
  assert.deepEqual((await machine.json(["log"])).map((line) => line.effect).reverse(), ["allow", "deny", "deny"]);
  assert.deepEqual(claude.results().map((result) => result.is_error), [false, true, true]);
});
