// A grant given in the real window reaches Codex, Gemini CLI and the MCP gate.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { connect, FILESYSTEM, gated, nextInQueue, textOf } from "../mcp/support.mjs";
import { Codex, codexCall, Gemini, patchOf } from "../support/other_agents.mjs";
import { Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";

const open = useDesktop();
const ASKING = { version: 1, default: "ask", rules: [] };

/** Answers the call that shows `text`, and remembers that for its session. Returns the grant. */
async function grant(window, text, ...choices) {
  await window.select(text);
  await window.button("Remember");
  await window.find(".remember");
  for (const choice of ["This session", ...choices]) await window.click("dialog label", choice);
  await window.find("dialog [aria-busy=false]");
  await window.button("and remember");
  await window.gone("dialog[open]");
  return (await window.machine.json(["grants"])).at(-1);
}

const waiting = (machine, text) =>
  until(`a call with ${text}`, async () => (await machine.json(["queue"])).find(({ input }) => JSON.stringify(input).includes(text)));

const decidedBy = async (machine, { id, actor }) =>
  (await machine.json(["log", "--rule", id])).map((line) => [line.effect, line.granted_by === actor, line.approval_id]);

const AGENTS = {
  codex: {
    rig: Codex,
    shell: (cmd) => codexCall("exec_command", { cmd }),
    write: (path) => ({ type: "custom_tool_call", name: "apply_patch", input: patchOf(`*** Add File: ${path}`, "+x") }),
  },
  gemini: {
    rig: Gemini,
    shell: (command) => ({ name: "run_shell_command", args: { command } }),
    write: (file_path) => ({ name: "write_file", args: { file_path, content: "x" } }),
  },
};

for (const [name, { rig, shell, write }] of Object.entries(AGENTS)) {
  test(`${name}: grants for commands and for files decide their session's calls, and no others`, async (t) => {
    const machine = new Machine(t, ASKING);
    const calls = [shell("uname -s"), shell("uname -m"), write("notes/first"), write("notes/second"), write("outside")];
    const agent = await rig.on(machine, calls);
    const window = await open(machine);
    const run = agent.start();
    const commands = await grant(window, "uname -s", "Deny", "With any arguments");
    const files = await grant(window, "notes/first", "Its folder");
    await machine.json(["deny", (await waiting(machine, "outside")).id]);
    await run.done;

    assert.match(agent.results[1], new RegExp(`Denied by rule ${commands.id}`));
    assert.deepEqual(readdirSync(machine.project, { recursive: true }).sort(), ["notes", "notes/first", "notes/second"]);
    assert.deepEqual([await decidedBy(machine, commands), await decidedBy(machine, files)], [[["deny", true, null]], [["allow", true, null]]]);

    const next = agent.start();
    await waiting(machine, "uname -s");
    next.kill();
    await next.done;
  });
}

test("the MCP gate: a grant decides its session's calls to that tool, until it is revoked", async (t) => {
  const machine = new Machine(t, ASKING);
  const start = () => connect(machine, gated("--", FILESYSTEM, machine.project));
  const [client, other] = [await start(), await start()];
  const create = (through, name) => through.callTool({ name: "create_directory", arguments: { path: join(machine.project, name) } });
  const assertAsked = async (result) => {
    await machine.json(["deny", (await nextInQueue(machine)).id]);
    assert.match(textOf(await result), /Denied by a reviewer/);
  };
  const window = await open(machine);

  const first = create(client, "first");
  const given = await grant(window, "first", "Any input");
  assert.deepEqual([(await first).isError, (await create(client, "second")).isError], [undefined, undefined]);
  assert.match(textOf(await client.callTool({ name: "create_directory", arguments: { path: 7 } })), /schema_invalid/);
  await assertAsked(client.callTool({ name: "write_file", arguments: { path: join(machine.project, "file"), content: "" } }));
  await assertAsked(create(other, "elsewhere"));
  await machine.json(["grants", "revoke", given.id]);
  await assertAsked(create(client, "third"));
  assert.deepEqual([readdirSync(machine.project), await decidedBy(machine, given)], [["first", "second"], [["allow", true, null]]]);
});
