// Both packages, installed from their archives, with the real Agent SDKs.
import assert from "node:assert/strict";
import { copyFileSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test, { after } from "node:test";
import { bash, Claude, tool } from "../support/claude.mjs";
import { policy, rule, settled } from "../support/records.mjs";
import { Machine, REPO, SAYSO } from "../support/sayso.mjs";
import { installPackages, PYTHON } from "./install.mjs";

const installed = await installPackages(new Machine({ after }));
for (const name of ["agent.mjs", "guard.mjs", "types.mts"]) copyFileSync(join(REPO, "tests/sdk", name), join(installed, name));

const COMMANDS = {
  TypeScript: (name) => [process.execPath, [join(installed, `${name}.mjs`), import.meta.resolve("@anthropic-ai/claude-agent-sdk")]],
  Python: (name) => [PYTHON, [join(REPO, "tests/sdk", `${name}.py`)]],
};

for (const [language, command] of Object.entries(COMMANDS)) {
  const start = (machine, name, env, input) =>
    machine.spawn(...command(name), { input, env: { PYTHONPATH: installed, SAYSO_BIN: SAYSO, ...env } });

  for (const connect of [false, true]) {
    test(`${language}, ${connect ? "with" : "without"} the user's hooks: each call is asked once, and only an allowed one runs`, async (t) => {
      const rules = [rule("ask", "held"), rule("ask", "late", { expires_in: "1s" }), rule("allow", "ruled"), rule("deny", "refused")];
      const machine = new Machine(t, policy(...rules));
      const names = ["held-a", "held-b", "prompt-a", "prompt-b", "late", "ruled", "refused"];
      const settings = { permissions: { ask: ["Bash(echo held-a *)"] } };
      const claude = await Claude.on(machine, names.map((name) => bash(name, name === "held-a" ? "echo held-a >> held-a" : `touch ${name}`)), { settings, connect });
      const run = start(machine, "agent", claude.env);
      for (const name of names.slice(0, 4)) {
        const { id } = await machine.pending(name);
        await machine.json(name.endsWith("a") ? ["approve", id] : ["deny", id, "-m", `Not ${name}.`]);
      }
      const { code, stderr } = await run.done;
      assert.equal(code, 0, stderr);

      assert.deepEqual(readdirSync(machine.project), ["held-a", "prompt-a", "ruled"]);
      assert.equal(readFileSync(join(machine.project, "held-a"), "utf8"), "held-a\n");
      const causes = { "held-b": /Not held-b/, "prompt-b": /Not prompt-b/, late: /approval_expired/, refused: /deny-refused/ };
      for (const [name, cause] of Object.entries(causes)) assert.match((await claude.result(name)).text, cause);
      const log = await machine.json(["log"]);
      assert.deepEqual([log.length, log[0].project], [names.length, machine.project]);
    });
  }

  test(`${language}: a held call blocks no other, and gets its own answer`, async (t) => {
    const machine = new Machine(t, policy({ id: "reads", effect: "ask", tool: "Read" }));
    const ids = ["t1", "t2", "t3"];
    ids.forEach((id) => writeFileSync(join(machine.project, id), `text of ${id}`));
    const claude = await Claude.on(machine, [{ tools: ids.map((id) => tool(id, "Read", { file_path: id })) }], { connect: false });
    const run = start(machine, "agent", claude.env);
    for (const id of ids) await machine.pending(id);
    for (const [verb, id] of [["approve", "t3"], ["deny", "t2"], ["approve", "t1"]]) await machine.json([verb, id]);
    assert.equal((await run.done).stderr, "");
    const results = await Promise.all(ids.map((id) => claude.result(id)));
    assert.deepEqual(results.map((result) => result.is_error), [false, true, false]);
  });

  for (const name of ["held", "prompt"]) {
    test(`${language}: an interrupt withdraws a ${name === "held" ? "held call" : "prompt"}`, async (t) => {
      const machine = new Machine(t, policy(rule("ask", "held")));
      const claude = await Claude.on(machine, [bash("t1", `touch ${name}`)], { connect: false });
      const run = start(machine, "agent", claude.env);
      const { id } = await machine.pending("t1");
      run.kill("SIGUSR2");
      await run.done;
      assert.deepEqual(await machine.json(["queue"]), []);
      assert.equal((await settled(machine, id)).decision.reason_code, "withdrawn");
      assert.ok(!claude.made(name));
    });
  }

  test(`${language}: a missing or mute binary denies even what the agent's settings allow`, async (t) => {
    const machine = new Machine(t, policy());
    const call = { name: "Bash", input: { command: "touch a" } };
    const claude = await Claude.on(machine, [call], { settings: { permissions: { allow: ["Bash(touch *)"] } }, connect: false });
    for (const SAYSO_BIN of ["/moved/sayso", "true"]) {
      await start(machine, "agent", { ...claude.env, SAYSO_BIN }).done;
      const guarded = await start(machine, "guard", { SAYSO_BIN }, { type: "tool_use", id: "t1", name: "refund", input: { amount: 1 } }).done;
      assert.match(JSON.parse(guarded.stdout).content, /could not check/);
    }
    assert.deepEqual(claude.results().map(({ text }) => /could not check/.test(text)), [true, true]);
    assert.deepEqual(readdirSync(machine.project), []);
  });

  test(`${language}: the guard runs a tool once after an allow, and otherwise returns the error to send`, async (t) => {
    const big = { id: "big", effect: "ask", tool: "refund", input: { amount: { minimum: 1000 } }, expires_in: "1s" };
    const machine = new Machine(t, policy(big, { id: "own", effect: "deny", tool: "custom:glob" }));
    const guard = async (type, id, input, more) => {
      const { stdout, stderr } = await start(machine, "guard", {}, { type, id, name: "refund", input, ...more }).done;
      assert.equal(stderr, "");
      return JSON.parse(stdout.replace('paid\\": ', 'paid\\":'));
    };
    const answered = async (verb, ...call) => (await Promise.all([guard(...call), machine.pending(call[1]).then(({ id }) => machine.json([verb, id]))]))[0];

    assert.deepEqual(await answered("approve", "tool_use", "t1", { amount: 1 }), { type: "tool_result", tool_use_id: "t1", content: '{"paid":1}', is_error: false });
    assert.deepEqual(await answered("approve", "agent.custom_tool_use", "e1", { amount: 2 }), {
      type: "user.custom_tool_result",
      custom_tool_use_id: "e1",
      content: [{ type: "text", text: '{"paid":2}' }],
      is_error: false,
    });
    for (const [result, cause] of [
      [await guard("tool_use", "t1", { amount: 1 }), /duplicate_call/],
      [await answered("deny", "tool_use", "t2", { amount: 3 }), /Denied by a reviewer/],
      [await guard("tool_use", "t3", { amount: 1000 }), /approval_expired/],
      [await guard("tool_use", "t4", {}), /schema_invalid/],
      [await guard("agent.custom_tool_use", "e2", { amount: 4 }, { evaluated_permission: "ask" }), /has not allowed it/],
      [await guard("agent.custom_tool_use", "e3", { amount: 5 }, { name: "glob" }), /Denied by rule own/],
    ]) {
      assert.ok(result.is_error);
      assert.match(JSON.stringify(result.content), cause);
    }
    assert.equal(readFileSync(join(machine.project, "refunded"), "utf8"), "1\n2\n");
  });
}

test("Python: a tool that hands back work still to be done is an error, not a result", async (t) => {
  const machine = new Machine(t, policy({ id: "refund", effect: "allow", tool: "refund" }));
  for (const [id, tool] of ["lambda _: asyncio.sleep(0)", "lambda _: (yield)"].entries()) {
    const program = `import asyncio, sayso; sayso.guard({"type": "tool_use", "id": "t${id}", "name": "refund", "input": {}}, ${tool})`;
    const { stderr } = await machine.spawn(PYTHON, ["-c", program], { env: { PYTHONPATH: installed, SAYSO_BIN: SAYSO } }).done;
    assert.match(stderr, /TypeError: The tool returned/);
  }
});

test("the TypeScript package's types fit those of the vendor's SDKs", async (t) => {
  symlinkSync(join(REPO, "tests/node_modules/@anthropic-ai"), join(installed, "node_modules/@anthropic-ai"));
  const tools = join(REPO, "sdk/typescript/node_modules");
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--typeRoots", join(tools, "@types"), "--types", "node"];
  const { code, stdout } = await new Machine(t).spawn(join(tools, ".bin/tsc"), [...flags, "types.mts"], { cwd: installed }).done;
  assert.equal(code, 0, stdout);
});
