// An agent's own configuration: what it does with each tool, and which rules that puts out of reach.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { agent, toolset } from "../support/managed-server.mjs";
import { Machine, REPO, jsonLines } from "../support/sayso.mjs";
import { Hosted, policy } from "./hosted.mjs";

const BUILT_IN = ["Bash", "Read", "Write", "Edit", "Glob", "Grep", "WebFetch", "WebSearch"];
const every = (permission) => Object.fromEntries(BUILT_IN.map((tool) => [tool, permission]));
const example = (name) => join(REPO, "tests/managed/agents", `${name}.md`);
const byTool = (settings) => Object.fromEntries(settings.map(({ tool, permission }) => [tool, permission]));

function write(machine, name, text) {
  const path = join(machine.project, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof text === "string" ? text : JSON.stringify(text));
  return path;
}

const EXAMPLES = {
  "everything-asks": every("asks"),
  "trusted-server": { ...every("runs"), "mcp__github__*": "runs" },
  "bash-asks": { ...every("runs"), Bash: "asks" },
  auto: { ...every("auto"), Bash: "asks", "mcp__github__*": "auto" },
};

test("the four documented forms of agent.md resolve as documented, however they were saved", async (t) => {
  const machine = new Machine(t);
  for (const [name, expected] of Object.entries(EXAMPLES)) {
    const text = readFileSync(example(name), "utf8");
    const saved = [
      example(name),
      write(machine, "windows.md", `\ufeff\r\n${text.replaceAll("\n", "\r\n")}You ship.\r\n---\r\ntools: []\r\n`),
      write(machine, "agent.yaml", text.replaceAll("---\n", "")),
    ];
    for (const path of saved) assert.deepEqual(byTool((await machine.json(["tools", path]))[0].tools), expected, path);
  }
});

test("JSON, a saved session and spliced files resolve too", async (t) => {
  const machine = new Machine(t);
  const resolved = async (path) => byTool((await machine.json(["tools", path]))[0].tools);
  const tools = [toolset("auto", [{ name: "web_fetch", enabled: false }]), { type: "mcp_toolset", mcp_server_name: "ci" }];
  const expected = { ...every("auto"), WebFetch: "disabled", "mcp__ci__*": "asks" };
  assert.deepEqual(await resolved(write(machine, "agent.json", agent({ tools }))), expected);
  assert.deepEqual(await resolved(write(machine, "session.json", { type: "session", agent: agent({ tools }) })), expected);

  write(machine, "a [1]/tools/all.json", tools);
  write(machine, "a [1]/tools/refund.json", { type: "custom", name: "refund" });
  const spliced = write(machine, "a [1]/agent.md", "---\nname: A\ntools:\n  - ./tools/*.json\n---\n");
  assert.deepEqual(await resolved(spliced), { ...expected, refund: "runs" });
});

test("a file that could be misread is refused with its cause", async (t) => {
  const machine = new Machine(t);
  const tool = (more) => `---\nname: A\ntools:\n  - type: agent_toolset_20260401\n    ${more}\n---\n`;
  const faults = [
    ["# Just a prompt", /must start with front matter/],
    ["---\ntitle: Notes\n---\n", /this is no agent/],
    ["---\nname: A\ntools: [./missing/*.json]\n---\n", /matches no file/],
    ["---\nname: A\ntools: [{name: bash}]\n---\n", /entry 1 of `tools` has no `type`/],
    [tool("default_config: {permission_policy: always_ask}"), /in the form \{type: always_ask\}/],
    [tool('default_config: {enabled: "never"}'), /true or false/],
    [tool("configs: [{name: bash"), /line 5/],
  ];
  for (const [text, cause] of faults) {
    const { code, stderr } = await machine.run(["tools", write(machine, "agent.md", text)]);
    assert.equal(code, 1, text);
    assert.match(stderr, cause);
  }
});

const RULES = [
  { id: "no-fetch", effect: "deny", tool: "WebFetch" },
  { id: "ledger", effect: "deny", tool: "Edit", input: { file_path: { path: "ledger/**" } } },
  { id: "merges", effect: "ask", tool: "mcp__github__merge" },
  { id: "pushes", effect: "ask", tool: "Bash", input: { command: { runs: "git push *" } } },
  { id: "allowed", effect: "allow", tool: "Grep" },
  { id: "local", effect: "deny", tool: "Glob", scope: { source: "claude-code" } },
  { id: "another-agent", effect: "deny", tool: "Read", scope: { agent: "Support bot" } },
  { id: "another-server", effect: "deny", tool: "mcp__ci__*" },
];

test("each deny or ask rule that cannot fire is named, with its tools", async (t) => {
  const machine = new Machine(t, policy(RULES));
  const gaps = async (name) => (await machine.json(["tools", example(name)]))[0].gaps.map((gap) => gap.summary);
  assert.deepEqual(await gaps("everything-asks"), []);
  assert.deepEqual(await gaps("auto"), [
    "The rule no-fetch can never fire on WebFetch (left to auto).",
    "The rule ledger can never fire on Write, Edit (left to auto).",
    "The rule merges can never fire on mcp__github__merge (left to auto).",
  ]);

  machine.setPolicy(policy([{ id: "deletes", effect: "ask", tool: "mcp__*__delete_*" }], { include: ["destructive"] }));
  assert.deepEqual(await gaps("trusted-server"), [
    "The rule deletes can never fire on mcp__github__* (always allowed).",
    "The rules destructive/* can never fire on Bash, Write, Edit (always allowed).",
  ]);
});

test("connect and doctor point such rules out, for a session's snapshot and for the folder's agent.md", async (t) => {
  const machine = await Hosted.start(t, { policy: policy(RULES.slice(3)) });
  const session = machine.server.addSession({ agent: agent({ tools: [toolset("always_allow")] }) });
  const gap = "The rule pushes can never fire on Bash (always allowed).";
  const { stderr } = await machine.connect("--session", session.id);
  assert.ok(stderr.includes(gap) && stderr.includes("sayso policy export --agent agent_release"), stderr);

  write(machine, "agent.md", readFileSync(example("trusted-server"), "utf8"));
  const findings = jsonLines((await machine.run(["doctor", "--json"])).stdout).filter((finding) => finding.summary === gap);
  assert.deepEqual(
    findings.map(({ subject, condition }) => [subject, condition]),
    [["Hosted agent Release bot", "warning"], ["Hosted agent Triager", "warning"]],
  );
  assert.deepEqual(byTool((await machine.json(["tools"]))[0].tools), every("runs"));
});

test("the exported tools block closes every gap, and changes nothing else", async (t) => {
  const machine = await Hosted.start(t, { policy: policy([...RULES, { id: "refunds", effect: "ask", tool: "refund" }]) });
  const fetching = { name: "web_fetch", allowed_domains: ["example.org"] };
  const refund = { type: "custom", name: "refund", description: "Pays: \"no\" 👨‍💻\nthen stops", input_schema: { enum: ["true", "1", "no"] } };
  const github = { type: "mcp_toolset", mcp_server_name: "github", default_config: { permission_policy: { type: "auto" } } };
  const tools = [toolset("always_allow", [fetching, { name: "write", enabled: false }]), github, refund];
  const session = machine.server.addSession({ agent: agent({ tools }) });
  await machine.connect("--session", session.id);

  const exported = async (...args) => (await machine.run(["policy", "export", "--agent", ...args])).stdout;
  const block = await exported(write(machine, "agent.json", session.agent));
  assert.deepEqual([await exported(), await exported("agent_release")], [block, block]);
  const mended = write(machine, "agent.md", `---\nname: Mended\n${block}---\n`);
  const [{ gaps, tools: settings }] = await machine.json(["tools", mended]);
  assert.deepEqual(gaps, []);
  assert.deepEqual(byTool(settings), {
    ...every("runs"),
    ...{ Bash: "asks", Edit: "asks", WebFetch: "asks", Write: "disabled" },
    ...{ mcp__github__merge: "asks", "mcp__github__*": "auto", refund: "asks" },
  });
  assert.equal(await exported(mended), block);
  assert.ok(block.includes("example.org") && block.includes("👨‍💻"), block);
});
