// The real Codex CLI and Gemini CLI, under the same rules as every other agent.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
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

  test(`${name}: connect mends or refuses a file that the agent would reject`, async (t) => {
    const machine = new Machine(t, policy(rule("deny", "refused")));
    const agent = await rig.on(machine, [shell("touch refused")]);
    const path = join(machine.home, file);
    const clean = readFileSync(path, "utf8");
    writeFileSync(path, clean.replace(/\}\s*$/, ",}"));
    assert.match((await machine.run(["connect", name])).stderr, /trailing comma/i);
    writeFileSync(path, `\ufeff${clean}`);
    assert.equal((await machine.run(["doctor"])).code, 1);
    await machine.json(["connect", name]);
    await agent.start().done;
    assert.match(agent.results[0], /deny-refused/);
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

test("codex: a patch of several files keeps each file's demand on reviewers", async (t) => {
  const asking = (id, reviewers) => ({ id, effect: "ask", tool: "Edit", input: { file_path: { path: `/${id}/**` } }, reviewers });
  const machine = new Machine(t, policy(asking("ledger", { count: 2 }), asking("keys", { count: 1, not_requester: true })));
  const adding = (...paths) => ({ type: "custom_tool_call", name: "apply_patch", input: patchOf(...paths.flatMap((path) => [`*** Add File: ${path}`, "+x"])) });
  const calls = [adding("ledger/a", "keys/b"), adding("keys/b", "other", "ledger/a")];
  const run = (await Codex.on(machine, calls)).start();
  const demands = [];
  while (demands.length < calls.length) {
    const { id } = await nextInQueue(machine);
    demands.push((await machine.show(id)).context.verdict.reviewers);
    await machine.json(["deny", id]);
  }
  await run.done;
  assert.deepEqual(demands, calls.map(() => ({ count: 2, not_requester: true })));
});

test("codex: a path is also judged without the tabs and carriage returns that Codex drops", async (t) => {
  const ledger = { id: "ledger", effect: "deny", tool: ["Read", "Edit"], input: { file_path: { path: "/ledger/**" } } };
  const machine = new Machine(t, policy(ledger));
  mkdirSync(join(machine.project, "ledger"));
  writeFileSync(join(machine.project, "ledger/sums"), "");
  const patch = (...lines) => ({ type: "custom_tool_call", name: "apply_patch", input: patchOf(...lines) });
  const inShell = (path) => codexCall("exec_command", { cmd: `apply_patch <<'END'\n${patchOf(`*** Add File: ${path}`, "+x")}\nEND` });
  const calls = [
    patch("*** Add File: led\tger/a", "+x"),
    patch("*** Add File: led\rger/b", "+x"),
    patch("*** Delete File: led\tger/sums"),
    inShell("led\tger/c"),
    codexCall("view_image", { path: "led\tger/sums" }),
    codexCall("exec_command", { cmd: "touch e", workdir: "led\tger" }),
  ];
  const codex = await Codex.on(machine, calls);
  await codex.start().done;
  calls.forEach((_, at) => assert.match(codex.results[at], /rule ledger/, `call ${at}`));
  assert.deepEqual(readdirSync(join(machine.project, "ledger")), ["sums"]);
});

test("codex: a deny holds for an MCP name that Codex has respelled", async (t) => {
  const long = "x".repeat(130);
  const tool = ["a-b", "_x", "_*y", long].map((name) => `mcp__my-srv__${name}`);
  const machine = new Machine(t, { version: 1, default: "inherit", expires_in: "1s", rules: [{ id: "named", effect: "deny", tool }] });
  for (const [name, answer] of [
    ["my_srv__a_b_7f85788f1292", /rule named/],
    ["my_srv_0123456789ab__a_b", /rule named/],
    ["my_srv__x", /rule named/],
    [`my_srv__${long.slice(0, 102)}_307870b13899`, /approval_expired/],
    ["my_srv__other_7f85788f1292", /^$/],
    ["my_srv__copy", /^$/],
  ]) {
    const input = { hook_event_name: "PreToolUse", session_id: "s", tool_use_id: name, tool_name: `mcp__${name}`, tool_input: {} };
    assert.match((await machine.run(["hook", "codex"], { input })).stdout, answer, name);
  }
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
