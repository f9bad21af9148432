// Codex's and Gemini's tools meet the rules under their common names.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { FILESYSTEM } from "../mcp/support.mjs";
import { Codex, codexCall, Gemini, patchOf } from "../support/other_agents.mjs";
import { policy } from "../support/records.mjs";
import { Machine } from "../support/sayso.mjs";

const applyPatch = (...lines) => ({ type: "custom_tool_call", name: "apply_patch", input: patchOf(...lines) });

const LEDGER_RULES = policy(
  { id: "ledger", effect: "deny", tool: ["Read", "Edit"], input: { file_path: { path: "/ledger/**" } } },
  { id: "site", effect: "deny", tool: "WebFetch", input: { url: { domain: "blocked.test" } } },
  { id: "listing", effect: "deny", tool: "mcp__my-files__list_directory" },
);

function withLedger(t) {
  const machine = new Machine(t, LEDGER_RULES);
  mkdirSync(join(machine.project, "ledger"));
  writeFileSync(join(machine.project, "ledger/sums"), "42\n");
  return machine;
}

function assertLedgerUntouched(machine, results, rules) {
  assert.deepEqual(results.map((text) => text.match(/Denied by rule (\w+)/)?.[1]), rules, results.join("\n"));
  assert.deepEqual(readdirSync(join(machine.project, "ledger")), ["sums"]);
  assert.equal(readFileSync(join(machine.project, "ledger/sums"), "utf8"), "42\n");
}

test("codex: a patch is judged by every file that it touches, and other tools by their common names", async (t) => {
  const machine = withLedger(t);
  const calls = [
    applyPatch("*** Add File: a", "+x"),
    applyPatch("*** Add File: b", "+x", "  *** Delete File: ledger/sums"),
    applyPatch("*** Update File: a", "*** Move to: ledger/a", "@@", "-x", "+y"),
    codexCall("exec_command", { cmd: `apply_patch <<'END'\n${patchOf("*** Add File: ledger/c", "+x")}\nEND` }),
    codexCall("exec_command", { cmd: "cat sums", workdir: join(machine.project, "ledger") }),
    codexCall("view_image", { path: "ledger/sums" }),
    codexCall("list_directory", { path: machine.project }, { namespace: "mcp__my_files" }),
  ];
  const server = `[mcp_servers.my-files]\ncommand = "${FILESYSTEM}"\nargs = ["${machine.project}"]\nrequired = true\n`;
  const codex = await Codex.on(machine, calls, server);
  await codex.start().done;
  assertLedgerUntouched(machine, codex.results, [undefined, ...Array(5).fill("ledger"), "listing"]);
  assert.deepEqual(readdirSync(machine.project), ["a", "ledger"]);
});

test("gemini: each tool meets the rules under its common name, however a path is spelled", async (t) => {
  const machine = withLedger(t);
  const calls = [
    ["write_file", { file_path: "a", content: "x" }],
    ["write_file", { file_path: "ledger/new", content: "x" }],
    ["read_file", { file_path: "@ledger/sums" }],
    ["read_file", { file_path: "%6cedger/sums" }],
    ["replace", { file_path: "ledger/sums", instruction: "change", old_string: "42", new_string: "43" }],
    ["grep_search", { pattern: "4", dir_path: "ledger" }],
    ["run_shell_command", { command: "cat sums", dir_path: "ledger" }],
    ["web_fetch", { prompt: "Compare http://127.0.0.1:9/ with https://blocked.test/page" }],
    ["mcp_my-files_list_directory", { path: machine.project }],
  ].map(([name, args]) => ({ name, args }));
  const gemini = await Gemini.on(machine, calls, { mcpServers: { "my-files": { command: FILESYSTEM, args: [machine.project] } } });
  await gemini.start().done;
  assertLedgerUntouched(machine, gemini.results, [undefined, ...Array(6).fill("ledger"), "site", "listing"]);
});

test("gemini: a field that the tool ignores does not stand in for the one that it reads", async (t) => {
  const machine = withLedger(t);
  writeFileSync(join(machine.project, "notes.md"), "");
  const calls = [
    ["read_file", { file_path: "ledger/sums", include: ["notes.md"] }],
    ["web_fetch", { prompt: "Read https://blocked.test/page", url: "http://127.0.0.1:9/" }],
  ].map(([name, args]) => ({ name, args }));
  const gemini = await Gemini.on(machine, calls);
  await gemini.start().done;
  assertLedgerUntouched(machine, gemini.results, ["ledger", "site"]);
});
