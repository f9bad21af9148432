import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

import { Machine } from "../support/sayso.mjs";
import { each, hostedCall, lines, OLD_REFUSAL, PROJECT, ran, replayed, result, said, save, shell, simulate, used } from "./history.mjs";

const progress = (message, normalizedMessages = []) => ({ ...said(""), message: undefined, type: "progress", data: { message, normalizedMessages, type: "agent_progress" } });

test("a call counts once across a subagent's file, its progress reports and a resumed session", async (t) => {
  const machine = new Machine(t);
  const [first, inner] = [ran("toolu_1", "ls"), used("toolu_2", "Read", { file_path: "../README.md" }, { cwd: `${PROJECT}/src` })];
  const quoted = { type: "api-request", messages: [ran("toolu_quoted", "ls").message] };
  const talk = said(`Look at ${JSON.stringify(ran("toolu_text", "ls"))}`);
  save(machine, "home/.claude/projects/shop/a.jsonl", [talk, first, quoted, progress(inner, [first]), progress(ran("toolu_3", "pwd"), [inner])]);
  save(machine, "home/.claude/projects/shop/a/subagents/agent-x.jsonl", [inner, { ...inner, message: ran("toolu_4", "cat ../a").message }]);
  save(machine, "home/.claude/projects/shop/a/subagents/agent-x.meta.json", { agentType: "Explore" });
  save(machine, "home/.claude/projects/shop/a/tool-results/out.txt", [shell("ls")]);
  save(machine, "home/.claude/projects/shop/b.jsonl", [{ ...first, sessionId: "resumed" }, ran("toolu_1", "date", { sessionId: "other" })]);

  const summary = await simulate(machine);
  assert.deepEqual([summary.calls, summary.duplicates, summary.skipped_lines, summary.effects.allow], [5, 2, 0, 5]);
  assert.deepEqual(summary.projects.map(({ name }) => name), [PROJECT]);
  machine.setPolicy({ version: 1, default: "ask", rules: [{ id: "x", effect: "deny", tool: "Bash", scope: { agent: "Explore" } }] });
  assert.deepEqual(Object.keys(await replayed(machine, "--effect", "deny")), ["toolu_4"]);
  assert.ok(!existsSync(join(machine.saysoHome, "sayso.db")));
});

test("what really happened is kept, in old and new transcripts, however far the result is from its call", async (t) => {
  const machine = new Machine(t);
  const decided = (decision, source, toolDenialKind) => ({ permissionDecision: { decision, source }, toolDenialKind });
  const endings = [
    ["allowed", "ok", undefined],
    ["allowed", `Exit code 1\n${OLD_REFUSAL}`, true],
    ["allowed", "ok", false, decided("accept", "config")],
    ["approved", "ok", false, decided("accept", "user_temporary")],
    ["denied", OLD_REFUSAL, true],
    ["denied", "No", true, decided("reject", "user_reject", "user-rejected")],
    ["denied", "PreToolUse:Bash hook error: Denied by a reviewer. Do not retry this call.", true, decided("reject", "hook")],
    ["denied", "Permission for this tool use was denied. The tool use was rejected (eg. if it was a file edit).", true],
    ["denied", `${OLD_REFUSAL} Not \ud83d`, true, { userFeedback: "Not \ud83d" }],
    ["unknown", "<tool_use_error>Sibling tool call errored</tool_use_error>", true],
    ["refused", "Permission to use Bash has been denied.", true],
    ["refused", OLD_REFUSAL, true, decided("reject", "config", "user-rejected")],
    ["expired", "Denied because nobody answered in time", true],
  ];
  const calls = [...endings.map((_, n) => ran(`t${n}`, "make")), ran("open", "make")];
  const results = endings.map(([, ...rest], n) => result(`t${n}`, ...rest));
  for (const between of [[], Array(300).fill(said("x".repeat(4000)))]) {
    const found = await replayed(machine, save(machine, "a.jsonl", [...calls, ...between, ...results]));
    assert.deepEqual(Object.values(each(found, (call) => call.recorded)).sort(), [...endings.map(([fate]) => fate), "unknown"].sort());
    endings.forEach(([fate], n) => assert.equal(found[`t${n}`].recorded, fate, `t${n}`));
  }
});

test("hosted events read the same in every framing, also when a file has many chunks", async (t) => {
  const machine = new Machine(t);
  const events = Array.from({ length: 1500 }, (_, n) => [
    hostedCall(`sevt_${n}`, `echo '{"data": [' ${"x".repeat(200)}`),
    { type: "user.tool_confirmation", id: `c${n}`, tool_use_id: `sevt_${n}`, result: n % 3 ? "allow" : "deny" },
  ]).flat();
  events.push({ type: "agent.mcp_tool_use", id: "m", mcp_server_name: "gh", name: "merge", input: {} });
  events.push({ type: "agent.custom_tool_use", id: "u", name: "bash", input: {} });
  const sse = (indent, end) => events.map((event) => `: ping\nevent: ${event.type}\n${JSON.stringify(event, null, indent).replace(/^/gm, "data: ")}\n\n`).join("").replaceAll("\n", end);
  const forms = {
    "lines.jsonl": events,
    "list.json": JSON.stringify(events),
    "pretty.json": JSON.stringify(events, null, 2),
    "page.json": `\ufeff${JSON.stringify({ next_page: null, data: events }, null, "\t").replaceAll("\n", "\r\n")}`,
    "pages.jsonl": [{ data: events.slice(0, 1001), next_page: "p" }, { data: events.slice(1001), next_page: null }],
    "jq.txt": events.map((event) => JSON.stringify(event, null, 2)).join("\n"),
    "stream.sse": sse(0, "\n"),
    "returns.sse": sse(1, "\r"),
    "commented.json": `// saved\n${JSON.stringify({ data: events }, null, 2)}\n`,
    "folded.sse": sse(1, "\r\n"),
  };
  for (const [name, content] of Object.entries(forms)) {
    const summary = await simulate(machine, save(machine, `hosted/${name}`, content), "--tool", "mcp__gh__merge");
    assert.deepEqual([summary.calls, summary.skipped_lines, summary.recorded], [1502, 0, { unknown: 2, approved: 1000, denied: 500 }], name);
    assert.deepEqual([summary.tools.map((tool) => tool.name), summary.matches[0].id], [["Bash", "custom:bash", "mcp__gh__merge"], "m"], name);
  }
  assert.equal((await simulate(machine, join(machine.root, "hosted"))).calls, 1502);
  const cut = await simulate(machine, save(machine, "cut.json", forms["pretty.json"].slice(0, -20)));
  assert.deepEqual([cut.calls, cut.skipped_lines], [1501, 1]);
});

test("plain calls, tool_use blocks and messages are read, also from a pipe", async (t) => {
  const machine = new Machine(t);
  const block = (id) => ({ type: "tool_use", id, name: "Bash", input: { command: "ls" } });
  const input = lines([shell("ls"), shell("ls"), block("a"), { type: "message", role: "assistant", content: [block("a"), block("b")] }]);
  const [summary] = await machine.json(["simulate", "--calls", "-"], { input });
  assert.deepEqual(summary.matches.map(({ id, line }) => [id, line]), [[null, 1], [null, 2], ["a", 3], ["b", 4]]);
});

test("paths are judged by their text, with the home folder of the machine that they come from", async (t) => {
  const machine = new Machine(t);
  const read = (id, cwd, file_path) => ({ id, name: "Read", input: { file_path }, cwd });
  const file = save(machine, "a.jsonl", [read("mac", "/Users/kim/app", "~/app/a"), read("win", "C:\\Users\\kim\\app", "C:\\Users\\kim\\app\\a"), read("key", "/Users/kim/app", "../.ssh/id_rsa")]);
  assert.deepEqual(each(await replayed(machine, file), (call) => call.after.effect), { mac: "allow", win: "allow", key: "ask" });
});

test("bad lines and unrelated files are counted, placed, and change nothing else", async (t) => {
  const machine = new Machine(t);
  const calls = ["ls", "git reset --hard", "make", "cat a"].map((command, n) => JSON.stringify(ran(`t${n}`, command)));
  const clean = await simulate(machine, save(machine, "clean.jsonl", calls.join("\n")));
  const messy = [
    `\ufeff${calls[0]}`,
    "",
    Buffer.from(JSON.stringify(ran("bad", "caf\xe9")), "latin1"),
    JSON.stringify(result("t0", "x".repeat(50_000_000), false)),
    calls[1],
    "y".repeat(70_000_000),
    "{junk}",
    calls[2],
    '{"name": "Bash", "input": {"command": "ls", "command": "make"}}',
    "  ",
    calls[3],
  ];
  const cut = JSON.stringify(ran("cut", "ls")).replace(/\}\].*/, "}");
  const file = save(machine, "messy/a.jsonl", Buffer.concat([...messy.flatMap((line) => [Buffer.from(line), Buffer.from("\r\n")]), Buffer.from(cut)]));
  save(machine, "messy/photo.png", Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff, 10, 0]));
  save(machine, "messy/package.json", JSON.stringify({ name: "shop", files: [{ name: "a" }], data: [1] }, null, 2));
  save(machine, "messy/notes.md", "# Notes\n");
  save(machine, "messy/prices.csv", "name,input\na,1\n");

  const summary = await simulate(machine, join(machine.root, "messy"), "--calls");
  for (const key of ["calls", "effects", "tools", "rules", "projects"]) assert.deepEqual(summary[key], clean[key]);
  assert.deepEqual(summary.matches.map(({ line }) => line), [1, 5, 8, 11]);
  assert.deepEqual([summary.skipped_lines, summary.skipped.map(({ line }) => line)], [5, [3, 6, 7, 9, 12]]);
  assert.ok((await machine.run(["simulate", file])).stderr.includes(`${file}:12: it is cut off`));
});

test("whatever the first line is, the others are read and counted", async (t) => {
  const machine = new Machine(t);
  const rest = Buffer.from(`\n${lines([ran("a", "ls")])}junk\n`);
  for (const [first, skipped] of [[Buffer.from([0xff, 0xfe, 0xfd, 0x41]), 2], [Buffer.from('[{"a":1}]'), 1], [Buffer.from('{"data":[]}'), 1]]) {
    const summary = await simulate(machine, save(machine, "a.jsonl", Buffer.concat([first, rest])));
    assert.deepEqual([summary.calls, summary.skipped_lines], [1, skipped], String(first));
  }
});

test("a copy of a store is read and left as it is, and a reused id hides no denial", async (t) => {
  const machine = new Machine(t);
  const asking = (command) => ({ input: { id: "3", session_id: "s", name: "Bash", input: { command } } });
  const waiter = machine.start(["ask"], asking("npm test"));
  await machine.json(["deny", (await machine.pending("3")).id]);
  await waiter.done;
  await machine.run(["ask"], asking("npm run lint"));
  const folder = join(save(machine, "old desk/sayso.db", ""), "..");
  save(machine, "old desk/junk.db", "No store. ".repeat(100));
  await machine.spawn("sqlite3", [join(machine.saysoHome, "sayso.db"), `.backup '${folder}/backup.db'`]).done;

  const { matches } = await simulate(machine, "--calls", folder);
  assert.deepEqual(matches.map(({ input, recorded }) => [input.command, recorded]), [["npm test", "denied"], ["npm run lint", "refused"]]);
  assert.deepEqual(readdirSync(folder).sort(), ["backup.db", "junk.db", "sayso.db"]);
});

test("no calls is an error that says what was looked for, and why a file could not be read", async (t) => {
  const machine = new Machine(t);
  const cases = [
    [[], /no calls found in Sayso's log, .*\.claude\/projects\. .*transcripts.*Managed Agents.*tool_use/],
    [[save(machine, "empty.jsonl", "")], /no calls found in .*empty\.jsonl/],
    [[save(machine, "wide.jsonl", Buffer.from(`\ufeff${lines([shell("ls")])}`, "utf16le"))], /UTF-16; save it as UTF-8/],
    [["missing"], /missing: No such file/],
  ];
  for (const command of ["simulate", "suggest"]) {
    for (const [paths, message] of cases) {
      const { code, stdout, stderr } = await machine.run([command, "--json", ...paths]);
      assert.deepEqual([code, stdout], [1, ""]);
      assert.match(stderr, message);
    }
  }
});
