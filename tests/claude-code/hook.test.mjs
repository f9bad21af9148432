// The hook as a process, on input and stores that the real Claude Code would not readily produce.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { Claude } from "../support/claude.mjs";
import { Terminal } from "../support/terminal.mjs";
import { Machine, SAYSO, until } from "../support/sayso.mjs";
import { policy, rule } from "../support/records.mjs";

const HOOK = ["hook", "claude-code"];
const ALLOW_ALL = policy({ id: "all", effect: "allow", tool: ["Bash", "refund"] });

const event = (machine, fields = {}) => ({
  session_id: "s1",
  cwd: machine.project,
  permission_mode: "default",
  hook_event_name: "PreToolUse",
  tool_name: "Bash",
  tool_input: { command: "true" },
  tool_use_id: "t1",
  ...fields,
});

function assertDenied({ code, stdout }, cause) {
  const { hookEventName, permissionDecision, permissionDecisionReason } = JSON.parse(stdout).hookSpecificOutput;
  assert.deepEqual([code, hookEventName, permissionDecision], [2, "PreToolUse", "deny"]);
  assert.match(permissionDecisionReason, cause);
}

test("malformed input is denied, naming the cause", async (t) => {
  const machine = new Machine(t, ALLOW_ALL);
  const withInput = (json) => JSON.stringify(event(machine, { tool_input: 0 })).replace('"tool_input":0', `"tool_input":${json}`);
  for (const [input, cause] of [
    ["", /not a JSON object/],
    ["[]", /not a JSON object/],
    [JSON.stringify(event(machine)).slice(0, -9), /EOF/],
    [Buffer.from(withInput('{"command":"\xff"}'), "latin1"), /malformed/],
    [event(machine, { hook_event_name: undefined }), /hook_event_name/],
    [event(machine, { tool_use_id: undefined }), /tool_use_id/],
    [event(machine, { tool_name: 7 }), /expected a string/],
    [event(machine, { tool_input: "ls" }), /must be a JSON object/],
    [withInput('{"command":"ls","command":"true"}'), /repeated/],
    [withInput(`{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`), /deeper than 128/],
    [withInput(`{"a":"${"x".repeat(17 * 2 ** 20)}"}`), /larger than 16 MB/],
  ]) {
    assertDenied(await machine.run(HOOK, { input }), cause);
  }
});

test("a broken prompt event is denied in its own format, and other events get no answer", async (t) => {
  const machine = new Machine(t, ALLOW_ALL);
  const cut = JSON.stringify(event(machine, { hook_event_name: "PermissionRequest" })).slice(0, -9);
  const { code, stdout } = await machine.run(HOOK, { input: cut });
  const { hookEventName, decision } = JSON.parse(stdout).hookSpecificOutput;
  assert.deepEqual([code, hookEventName, decision.behavior], [2, "PermissionRequest", "deny"]);
  assert.deepEqual(await machine.run(HOOK, { input: { hook_event_name: "Stop" } }), { code: 0, stdout: "", stderr: "" });
});

test("a damaged store is denied", async (t) => {
  const machine = new Machine(t, ALLOW_ALL);
  writeFileSync(join(machine.saysoHome, "sayso.db"), "not a database, but long enough to have a header".repeat(10));
  assertDenied(await machine.run(HOOK, { input: event(machine) }), /damaged/);
});

test("a locked store is denied", async (t) => {
  const machine = new Machine(t, ALLOW_ALL);
  await machine.json(["queue"]);
  const lock = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('BEGIN IMMEDIATE'); print(1, flush=True); input()";
  const holder = machine.spawn("python3", ["-c", lock, join(machine.saysoHome, "sayso.db")], { keepStdin: true });
  await until("the lock", () => holder.output.stdout);
  assertDenied(await machine.run(HOOK, { input: event(machine) }), /locked/);
});

const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", "/mnt"]).status === 0;

test("a full disk is denied", { skip: !canMount && "needs a mount namespace" }, async (t) => {
  const machine = new Machine(t, ALLOW_ALL);
  const disk = join(machine.root, "disk");
  mkdirSync(disk);
  const fill = `mount -t tmpfs -o size=1m none "$SAYSO_HOME" && cp "$1" "$SAYSO_HOME" && "$0" queue >&2
    cat /dev/zero > "$SAYSO_HOME/filler"; exec "$0" hook claude-code`;
  const args = ["-rm", "sh", "-c", fill, SAYSO, join(machine.saysoHome, "policy.json")];
  assertDenied(await machine.spawn("unshare", args, { input: event(machine), env: { SAYSO_HOME: disk } }).done, /full/);
});

test("the input is stored as it was sent", async (t) => {
  const machine = new Machine(t, ALLOW_ALL);
  const sent = '{"z":1.10,"a":12345678901234567890123,"u":"\\u00e9 é"}';
  const input = JSON.stringify(event(machine, { tool_name: "refund", tool_input: 0 })).replace('"tool_input":0', `"tool_input":${sent}`);
  assert.equal(JSON.parse((await machine.run(HOOK, { input })).stdout).hookSpecificOutput.permissionDecision, "allow");
  assert.ok((await machine.run(["log", "--json"])).stdout.includes(sent));
});

test("an allow is given only in the modes that are known to permit one", async (t) => {
  const machine = new Machine(t, ALLOW_ALL);
  const allowing = [];
  for (const mode of ["default", "acceptEdits", "auto", "bypassPermissions", "plan", "dontAsk", "tomorrow"]) {
    const { stdout } = await machine.run(HOOK, { input: event(machine, { permission_mode: mode, tool_use_id: mode }) });
    if (stdout) allowing.push(mode);
  }
  assert.deepEqual(allowing, ["default", "acceptEdits", "auto", "bypassPermissions"]);
});

test("a report that the terminal said Yes releases no call that waits for the queue", async (t) => {
  const machine = new Machine(t, policy(rule("ask", "true")));
  const transcript_path = join(machine.root, "transcript.jsonl");
  const waiting = machine.start(HOOK, { input: event(machine) });
  await machine.pending("t1");
  writeFileSync(transcript_path, '{"type":"call-started","toolUseId":"t1"}\n');
  const prompt = event(machine, { hook_event_name: "PermissionRequest", transcript_path });
  await machine.run(HOOK, { input: prompt, env: { CLAUDE_CODE_SESSION_ATTENDED: "1" } });
  assertDenied(await waiting.done, /without an answer from the queue/);
});

test("connect honours CLAUDE_CONFIG_DIR, and disconnect gives the file back", async (t) => {
  const machine = new Machine(t);
  const env = { CLAUDE_CONFIG_DIR: join(machine.root, "config") };
  const file = join(env.CLAUDE_CONFIG_DIR, "settings.json");
  const original = '\ufeff{\r\n\t"model": "opus",\r\n\t"env": {"A": "1"}\r\n}\r\n';
  mkdirSync(env.CLAUDE_CONFIG_DIR);
  writeFileSync(file, original);
  const changed = async (verb) => (await machine.json([verb, "claude-code"], { env }))[0].changed;
  assert.deepEqual([await changed("connect"), await changed("connect")], [true, false]);
  assert.equal(JSON.parse(readFileSync(file, "utf8").slice(1)).hooks.PreToolUse[0].hooks[0].onFailure, "block");
  assert.deepEqual([await changed("disconnect"), await changed("disconnect")], [true, false]);
  assert.equal(readFileSync(file, "utf8"), original);
});

test("presets stay silent in auto mode, and on what the session's settings restrict", async (t) => {
  const machine = new Machine(t);
  for (const [folder, name, permissions] of [
    [machine.home, "settings.json", { deny: ["Read(notes/**)"] }],
    [machine.project, "settings.local.json", { ask: ["Read(/plans.txt)"] }],
  ]) {
    mkdirSync(join(folder, ".claude"));
    writeFileSync(join(folder, ".claude", name), JSON.stringify({ permissions }));
  }
  const env = { CLAUDE_PROJECT_DIR: machine.project, CLAUDE_CODE_SESSION_ATTENDED: "1" };
  const decision = async (command, permission_mode = "default") => {
    const input = event(machine, { tool_input: { command }, tool_use_id: command + permission_mode, permission_mode });
    const { stdout } = await machine.run(HOOK, { input, env });
    return stdout ? JSON.parse(stdout).hookSpecificOutput.permissionDecision : "silent";
  };
  assert.deepEqual([await decision("cat a.txt"), await decision("cat .env")], ["allow", "ask"]);
  assert.deepEqual([await decision("cat a.txt", "auto"), await decision("cat .env", "auto")], ["silent", "silent"]);
  assert.deepEqual([await decision("cat notes/a.txt"), await decision("sort plans.txt")], ["silent", "silent"]);
});

test("connect offers to import the settings' rules, and waits for an answer only in a terminal", async (t) => {
  const machine = new Machine(t);
  const policyFile = join(machine.saysoHome, "policy.json");
  writeFileSync(new Claude(machine).settingsFile, JSON.stringify({ permissions: { deny: ["Bash(make clean *)"] } }));
  const { code, stderr } = await machine.run(["connect", "claude-code"], { keepStdin: true });
  assert.deepEqual([code, existsSync(policyFile)], [0, false]);
  assert.match(stderr, /--import/);

  const terminal = await Terminal.open(machine, [SAYSO, "connect", "claude-code"]);
  await terminal.shows(/Import them\?/);
  await terminal.press("y", "Enter");
  await until("the policy", () => existsSync(policyFile));
  assert.equal((await machine.json(["check", "make clean"]))[0].effect, "deny");
  assert.match((await machine.run(["connect", "claude-code", "--import"])).stderr, /policy\.json exists/);
});

test("an SDK's prompt always gets an answer, and in plan mode only the plan can be approved", async (t) => {
  const machine = new Machine(t, policy());
  const prompt = async (tool_name, permission_mode) => {
    const input = event(machine, { hook_event_name: "PermissionRequest", tool_name, tool_use_id: tool_name, permission_mode });
    return JSON.parse((await machine.run(["ask", "--agent-sdk"], { input })).stdout).hookSpecificOutput.decision;
  };
  assert.match((await prompt("AskUserQuestion", "default")).message, /Ask in your reply/);
  assert.match((await prompt("Bash", "plan")).message, /plan mode/);
  const plan = prompt("ExitPlanMode", "plan");
  await machine.json(["approve", (await machine.pending("ExitPlanMode")).id]);
  assert.deepEqual(await plan, { behavior: "allow" });
});

test("of an SDK's callback and the user's hook, the one that comes after the call has started asks nobody", async (t) => {
  const machine = new Machine(t, policy(rule("ask", "true")));
  const transcript_path = join(machine.root, "transcript.jsonl");
  const held = machine.start(HOOK, { input: event(machine) });
  await machine.json(["approve", (await machine.pending("t1")).id]);
  await held.done;
  writeFileSync(transcript_path, '{"type":"call-started","toolUseId":"t1"}\n');

  const prompt = event(machine, { hook_event_name: "PermissionRequest", transcript_path });
  assert.match((await machine.run(["ask", "--agent-sdk"], { input: prompt })).stdout, /"behavior":"allow"/);
  assert.equal((await machine.run(HOOK, { input: { ...prompt, tool_use_id: undefined } })).stdout, "");
  assert.equal((await machine.json(["log"])).length, 1);
});

test("an answer that cannot be written ends as a denial, not by a signal", async (t) => {
  const machine = new Machine(t, ALLOW_ALL);
  const hook = machine.start(HOOK, { keepStdin: true });
  hook.stdout.destroy();
  await once(hook.stdout, "close");
  hook.stdin.end(JSON.stringify(event(machine)));
  assert.equal((await hook.done).code, 2);
});
