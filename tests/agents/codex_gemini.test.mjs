// The real Codex CLI and Gemini CLI, under the same rules as every other agent.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { nextInQueue } from "../mcp/support.mjs";
import { Codex, codexCall, Gemini, patchOf } from "../support/other_agents.mjs";
import { policy, rule, settled } from "../support/records.mjs";
import { Machine, until } from "../support/sayso.mjs";

const AGENTS = [
  { name: "codex", rig: Codex, file: ".codex/hooks.json", second: 1, shell: (cmd) => codexCall("exec_command", { cmd }) },
  { name: "gemini", rig: Gemini, file: ".gemini/settings.json", second: 1000, shell: (command) => ({ name: "run_shell_command", args: { command } }) },
];

function edit(path, from, to) {
  const text = readFileSync(path, "utf8");
  assert.match(text, from);
  writeFileSync(path, text.replace(from, to));
}

for (const { name, rig, file, second, shell } of AGENTS) {
  test(`${name}: an approved call runs once, and a denied or expired one never`, async (t) => {
    const machine = new Machine(t, policy(rule("ask", "held"), rule("ask", "late", { expires_in: "1s" }), rule("deny", "refused")));
    const commands = ["echo x >> held-a", "touch held-b", "touch late", "touch refused", "touch other"];
    const agent = await rig.on(machine, commands.map(shell));
    const run = agent.start();
    const first = await nextInQueue(machine);
    assert.deepEqual([first.tool_name, first.input.command], ["Bash", commands[0]]);
    await machine.json(["approve", first.id]);
    await machine.json(["deny", (await nextInQueue(machine)).id, "-m", "Not that one."]);
    assert.equal((await run.done).code, 0);

    assert.deepEqual(readdirSync(machine.project), ["held-a", "other"]);
    assert.equal(readFileSync(join(machine.project, "held-a"), "utf8"), "x\n");
    [/Not that one/, /approval_expired/, /deny-refused/].forEach((cause, index) => assert.match(agent.results[index + 1], cause));
    const { context, write_back } = await machine.show(first.id);
    assert.deepEqual([context.source, context.project, write_back.wrote_back], [name, machine.project, true]);
  });

  test(`${name}: a held call is denied before a shortened timeout would let it through`, async (t) => {
    const machine = new Machine(t, policy(rule("ask", "held")));
    const agent = await rig.on(machine, [shell("touch held")]);
    edit(join(machine.home, file), /"timeout": \d+/, `"timeout": ${9 * second}`);
    await agent.start({ trustingAnyHook: true }).done;
    assert.match(agent.results[0], /approval_expired/);
    assert.deepEqual(readdirSync(machine.project), []);
  });

  test(`${name}: with the binary gone no call runs, and doctor says so`, async (t) => {
    const machine = new Machine(t, policy());
    const agent = await rig.on(machine, [shell("touch a")]);
    assert.match((await machine.run(["doctor"])).stdout, /ok .*(Codex|Gemini CLI): It is connected/);
    edit(join(machine.home, file), /"[^"]*\/sayso hook/, '"/moved/sayso hook');
    await agent.start({ trustingAnyHook: true }).done;
    assert.match(agent.results[0], /blocked/);
    assert.deepEqual(readdirSync(machine.project), []);
    assert.match((await machine.run(["doctor"])).stdout, /fault .*\/moved\/sayso does not work/);
    await machine.json(["disconnect", name]);
    assert.doesNotMatch(readFileSync(join(machine.home, file), "utf8"), /sayso/);
  });

  test(`${name}: a call whose agent is killed is withdrawn`, async (t) => {
    const machine = new Machine(t, policy(rule("ask", "held")));
    const run = (await rig.on(machine, [shell("touch held")])).start();
    const { id } = await nextInQueue(machine);
    // Codex's launcher passes this signal on, which it could not do with SIGKILL.
    run.kill(name === "codex" ? "SIGTERM" : "SIGKILL");
    await until("the queue to empty", async () => (await machine.json(["queue"])).length === 0);
    assert.equal((await settled(machine, id)).decision.reason_code, "withdrawn");
  });

  test(`${name}: malformed input is denied on both outputs`, async (t) => {
    const { code, stdout, stderr } = await new Machine(t).run(["hook", name], { input: '{"hook_event_name":' });
    assert.equal(code, 2);
    assert.match(JSON.stringify(JSON.parse(stdout)), /"deny"/);
    assert.match(stderr, /malformed/);
  });
}

test("codex: a patch inside an approved shell command is not asked again", async (t) => {
  const machine = new Machine(t, { version: 1, default: "ask", rules: [] });
  const call = codexCall("exec_command", { cmd: `apply_patch <<'END'\n${patchOf("*** Add File: a", "+x")}\nEND` });
  const run = (await Codex.on(machine, [call])).start();
  await machine.json(["approve", (await nextInQueue(machine)).id]);
  await run.done;
  assert.ok(existsSync(join(machine.project, "a")));
});

test("codex: doctor finds a hook that is not trusted", async (t) => {
  const machine = new Machine(t);
  await Codex.on(machine, []);
  edit(join(machine.home, ".codex/config.toml"), /trusted_hash = .*/, "");
  const { code, stdout } = await machine.run(["doctor"]);
  assert.equal(code, 1);
  assert.match(stdout, /fault .*Codex skips the hook/);
});

test("codex: the user's own hook keeps its place, by which Codex trusts it", async (t) => {
  const machine = new Machine(t);
  await Codex.on(machine, []);
  const [file, mine] = [join(machine.home, ".codex/hooks.json"), { hooks: [{ type: "command", command: "true" }] }];
  const groups = () => JSON.parse(readFileSync(file, "utf8")).hooks.PreToolUse;
  const [ours] = groups();
  writeFileSync(file, JSON.stringify({ hooks: { PreToolUse: [{ hooks: [{ ...ours.hooks[0], timeout: 5 }] }, mine] } }));
  await machine.json(["connect", "codex"]);
  assert.deepEqual(groups(), [{ hooks: [] }, mine, ours]);
  assert.equal((await machine.run(["doctor"])).code, 0);
  await machine.json(["disconnect", "codex"]);
  assert.deepEqual(groups(), [{ hooks: [] }, mine]);
});
