// The real Claude Code in a terminal, whose dialog races the queue.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { Claude, bash, tool } from "../support/claude.mjs";
import { Machine, until } from "../support/sayso.mjs";
import { policy, pretendWindowIsOpen, rule, settled, shown } from "../support/records.mjs";

const DIALOG = /Do you want to proceed/;

async function session(t, rules, script, { settings, mode } = {}) {
  const machine = new Machine(t, policy(...rules));
  const claude = await Claude.on(machine, script, { settings });
  const open = () => claude.interactive({ mode });
  return { machine, claude, open };
}

const summary = ({ approval, decision, write_back, context }) => [
  approval.status,
  decision.actor.split(":")[0],
  context.channel,
  write_back.wrote_back,
];

async function waitingHook(machine, terminal) {
  const { stdout } = await machine.spawn("pgrep", ["--parent", terminal.pid, "--full", "sayso hook claude-code$"]).done;
  assert.match(stdout, /^\d+\n$/);
  return Number(stdout);
}

test("the queue answers first", async (t) => {
  const script = [bash("t1", "touch held-a"), bash("t2", "touch held-b"), bash("t3", "touch late")];
  const { machine, claude, open } = await session(t, [rule("ask", "held"), rule("ask", "late", { expires_in: "1s" })], script);
  const terminal = await open();
  const first = await machine.pending("t1");
  assert.match(await terminal.shows(DIALOG), /Sayso: .*ask-held/);
  assert.equal(Date.parse(first.expires_at) - Date.parse(first.created_at), 7 * 24 * 3600 * 1000);
  await machine.json(["approve", first.id]);
  await machine.json(["deny", (await machine.pending("t2")).id, "-m", "Not that one."]);

  assert.match((await claude.result("t2")).text, /Not that one/);
  assert.match((await claude.result("t3")).text, /nobody answered/);
  assert.deepEqual(["held-a", "held-b", "late"].filter((name) => claude.made(name)), ["held-a"]);
  assert.deepEqual(summary(await settled(machine, "t1")), ["approved", "user", "cli", true]);
  assert.deepEqual(summary(await settled(machine, "t2")), ["denied", "user", "cli", true]);
  assert.deepEqual(summary(await settled(machine, "t3")), ["expired", "system", "desk", true]);
});

test("the terminal answers first", async (t) => {
  const script = [bash("t1", "touch held-a"), bash("t2", "touch held-b")];
  const { machine, claude, open } = await session(t, [rule("ask", "held")], script);
  const terminal = await open();
  await machine.pending("t1");
  await terminal.answerDialog("held-a", "1");
  assert.deepEqual(summary(await settled(machine, "t1")), ["approved", "terminal", "terminal", false]);
  assert.match((await machine.run(["deny", "t1"])).stderr, /already approved by terminal/);

  await machine.pending("t2");
  await terminal.shows(/held-b[^]*Do you want to proceed/);
  await terminal.press("Down");
  await terminal.shows(/❯ 2\. No/);
  await terminal.press("Tab");
  await terminal.shows(/2\. No, /);
  await terminal.type("use c");
  await terminal.shows(/No, use c/);
  await terminal.answerDialog("held-b", "Enter");
  const refused = await settled(machine, "t2");
  assert.deepEqual(summary(refused), ["denied", "terminal", "terminal", false]);
  assert.equal(refused.decision.message, "use c");
  assert.ok(claude.made("held-a") && !claude.made("held-b"));
});

test("a Yes closes the entry while a command that leaves no trace still runs", async (t) => {
  const { machine, claude, open } = await session(t, [rule("ask", "tail")], [bash("t1", "tail -f /dev/null")]);
  const terminal = await open();
  await machine.pending("t1");
  await terminal.answerDialog("tail", "1");
  assert.deepEqual(summary(await settled(machine, "t1")), ["approved", "terminal", "terminal", false]);
  assert.deepEqual(claude.results(), []);
  await terminal.press("Escape");
  await terminal.shows(/Interrupted/);
});

for (const [verb, status] of [["deny", "denied"], ["approve", "approved"]]) {
  test(`the record says that the terminal won when the queue's ${verb} came just after its Yes`, async (t) => {
    const { machine, claude, open } = await session(t, [rule("ask", "held")], [{ text: "Here.", tools: [bash("t1", "touch held")] }]);
    const terminal = await open();
    await machine.pending("t1");
    await shown(machine, "t1", ({ context }) => context.agent_said);
    // The hook has written all that it will. Stopped, it cannot see the terminal's answer before the queue's.
    const hook = await waitingHook(machine, terminal);
    process.kill(hook, "SIGSTOP");
    await terminal.answerDialog("held", "1");
    await claude.result("t1");
    await machine.json([verb, "t1"]);
    process.kill(hook, "SIGCONT");

    const record = await settled(machine, "t1");
    assert.deepEqual(summary(record), [status, "user", "cli", false]);
    const { state, actor, effect } = record.context.delivery;
    assert.deepEqual([state, actor.split(":")[0], effect], ["superseded", "terminal", "allow"]);
    assert.ok(claude.made("held"));
  });
}

test("Esc refuses a call in the dialog, and during a run it leaves unknown whose approval counted", async (t) => {
  const script = {
    conversations: [{ match: "again", turns: [bash("t2", "touch held; tail -f /dev/null")] }, { turns: [bash("t1", "touch held")] }],
  };
  const { machine, claude, open } = await session(t, [rule("ask", "held")], script);
  const terminal = await open();
  await machine.pending("t1");
  await terminal.answerDialog("held", "Escape");
  assert.deepEqual(summary(await settled(machine, "t1")), ["denied", "terminal", "terminal", false]);
  assert.ok(!claude.made("held"));

  await terminal.type("again");
  await terminal.shows(/❯\sagain/);
  await terminal.press("Enter");
  await machine.json(["approve", (await machine.pending("t2")).id]);
  await until("the command to start", () => claude.made("held"));
  await terminal.press("Escape");
  const interrupted = await settled(machine, "t2");
  assert.deepEqual([interrupted.approval.status, interrupted.context.delivery.state], ["approved", "unknown"]);
});

test("Claude Code's own prompts are queued, and an allow rule does not answer them", async (t) => {
  const settings = { permissions: { ask: ["Bash(mkdir *)"] } };
  const script = [bash("t1", "touch a"), bash("t2", "mkdir ruled")];
  const { machine, claude, open } = await session(t, [rule("allow", "ruled")], script, { settings });
  await open();
  for (const id of ["t1", "t2"]) {
    assert.equal((await machine.pending(id)).matched_rule, null);
    await machine.json(["approve", id]);
    assert.equal((await settled(machine, id)).write_back.wrote_back, true);
  }
  assert.ok(claude.made("a") && claude.made("ruled"));
});

test("identical parallel calls get an entry each", async (t) => {
  const read = (id) => tool(id, "Read", { file_path: "../outside.txt" });
  const { machine, claude, open } = await session(t, [], [{ tools: [read("t1"), read("t2")] }]);
  writeFileSync(join(machine.root, "outside.txt"), "text");
  await open();
  await Promise.all([machine.pending("t1"), machine.pending("t2")]);
  await machine.json(["approve", "t1"]);
  await machine.json(["deny", "t2"]);
  const results = await Promise.all([claude.result("t1"), claude.result("t2")]);
  assert.deepEqual(results.map((result) => result.is_error).sort(), [false, true]);
});

test("an input that another hook rewrote is judged again", async (t) => {
  const rewrite = { hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: { command: "touch refused" } } };
  const settings = { hooks: { PreToolUse: [{ hooks: [{ type: "command", command: `echo '${JSON.stringify(rewrite)}'` }] }] } };
  const { claude, open } = await session(t, [rule("deny", "refused")], [bash("t1", "touch a")], { settings });
  await open();
  assert.match((await claude.result("t1")).text, /Denied by rule deny-refused/);
  assert.ok(!claude.made("refused"));
});

test("a killed session's prompt is withdrawn", async (t) => {
  const { machine, open } = await session(t, [], [bash("t1", "touch a")]);
  const terminal = await open();
  await machine.pending("t1");
  process.kill(terminal.pid, "SIGKILL");
  const { approval, decision } = await settled(machine, "t1");
  assert.deepEqual([approval.status, decision.reason_code], ["expired", "withdrawn"]);
});

const withSubagent = {
  conversations: [
    { match: "subtask", turns: [bash("s1", "touch held")] },
    { turns: [tool("a1", "Agent", { description: "help", prompt: "subtask", subagent_type: "general-purpose" })] },
  ],
};

test("with a window open, a subagent's prompt waits in the queue", async (t) => {
  const { machine, claude, open } = await session(t, [], withSubagent);
  await pretendWindowIsOpen(machine);
  await open();
  await machine.json(["approve", (await machine.pending("s1")).id]);
  assert.deepEqual(summary(await settled(machine, "s1")), ["approved", "user", "cli", true]);
  assert.ok(claude.made("held"));
});

test("with no window, a subagent's prompt is left to the terminal, whose answer is recorded", async (t) => {
  const { machine, claude, open } = await session(t, [rule("ask", "held")], withSubagent);
  const terminal = await open();
  await terminal.shows(DIALOG);
  assert.deepEqual(await machine.json(["queue"]), []);
  await terminal.answerDialog("held", "1");
  assert.deepEqual(summary(await settled(machine, "s1")), ["approved", "terminal", "terminal", false]);
  assert.ok(claude.made("held"));
});

test("a question stays in the terminal, and the queue says that the session waits there", async (t) => {
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
  const questions = [{ question: "Which colour?", header: "Colour", multiSelect: false, options }];
  const { machine, claude, open } = await session(t, [], [tool("q1", "AskUserQuestion", { questions })]);
  machine.setPolicy({ version: 1, default: "ask", rules: [] });
  const terminal = await open();
  const waitsThere = async () => {
    const { stdout, stderr } = await machine.run(["queue"]);
    return /terminal.*A question/.test(stdout + stderr);
  };
  await terminal.shows(/Which colour/);
  await until("the queue to say so", waitsThere);
  assert.deepEqual(await machine.json(["queue"]), []);
  await until("the answer", async () => (await terminal.press("Enter"), claude.results().length));
  assert.match((await claude.result("q1")).text, /Red/);
  await until("the queue to stop saying so", async () => !(await waitsThere()));
});

test("in auto mode a rule's ask is still put to a person", async (t) => {
  const { machine, claude, open } = await session(t, [rule("ask", "held")], [bash("t1", "touch held")], { mode: "auto" });
  await open();
  await machine.json(["approve", (await machine.pending("t1")).id]);
  const { context, write_back } = await settled(machine, "t1");
  assert.deepEqual([context.mode, write_back.wrote_back, claude.made("held")], ["auto", true, true]);
});

test("a rule that names reviewers shows no dialog, and its approval answers the prompt that follows", async (t) => {
  const settings = { permissions: { ask: ["Bash(touch *)"] } };
  const rules = [rule("ask", "held", { reviewers: { count: 1, not_requester: false } })];
  const { machine, claude, open } = await session(t, rules, [bash("t1", "touch held")], { settings });
  const terminal = await open();
  const { id } = await machine.pending("t1");
  assert.doesNotMatch(await terminal.shows(/Waiting for Sayso/), DIALOG);
  await machine.json(["approve", id]);
  assert.ok(!(await claude.result("t1")).is_error && claude.made("held"));
});

test("in plan mode with no window, an ask is left to the terminal", async (t) => {
  const reads = { id: "reads", effect: "ask", tool: "Read" };
  const { machine, claude, open } = await session(t, [reads], [tool("t1", "Read", { file_path: "notes" })], { mode: "plan" });
  writeFileSync(join(machine.project, "notes"), "text");
  await (await open()).answerDialog("notes", "1");
  assert.ok(!(await claude.result("t1")).is_error);
  assert.deepEqual(summary(await settled(machine, "t1")), ["approved", "terminal", "terminal", false]);
});
