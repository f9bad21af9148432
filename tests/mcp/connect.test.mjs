import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { jsonLines, Machine, SAYSO } from "../support/sayso.mjs";

const CONFIGURATION = `{
  "mcpServers": {
    "files": { "command": "npx", "args": ["-y", "files", "--", "/data"], "env": { "A": "1" } },
    "bare": {
      "command": "bare-server"
    },
    "empty": { "command": "empty-server", "args": [] },
    "token": {
      "type": "http",
      "url": "https://mcp.example/mcp",
      "headers": {
        "Authorization": "Bearer \${TOKEN}"
      }
    },
    "oauth": { "type": "http", "url": "https://other.example/mcp" },
    "old": { "type": "sse", "url": "https://old.example/sse" }
  }
}
`;

test("connect wraps what it can and names the rest, and disconnect restores the file", async (t) => {
  const machine = new Machine(t);
  const file = join(machine.project, ".mcp.json");
  writeFileSync(file, CONFIGURATION);
  const results = async (verb) => (await machine.json([verb, "mcp"])).map(({ result }) => result).join(" ");

  assert.equal(await results("connect"), "wrapped wrapped wrapped wrapped skipped skipped");
  const wrapped = readFileSync(file, "utf8");
  const { files, token } = JSON.parse(wrapped).mcpServers;
  const gate = (name) => ["mcp", "--name", name, "--home", machine.saysoHome];
  assert.deepEqual(files.args, [...gate("files"), "--", "npx", "-y", "files", "--", "/data"]);
  assert.deepEqual(token, {
    type: "stdio",
    command: files.command,
    args: [...gate("token"), "--url", "SAYSO_URL", "--header", "Authorization=SAYSO_HEADER_1"],
    env: { SAYSO_HEADER_1: "Bearer ${TOKEN}", SAYSO_URL: "https://mcp.example/mcp" },
  });
  assert.equal(await results("connect"), "unchanged unchanged unchanged unchanged skipped skipped");
  assert.equal(readFileSync(file, "utf8"), wrapped);

  const finding = async () => (await machine.run(["doctor"], { cwd: machine.root })).stdout.match(/.*MCP.*/)[0];
  assert.match(await finding(), /^warning.*no gate is in front of oauth, old/);
  writeFileSync(file, wrapped.replaceAll(files.command, "/moved/sayso"));
  assert.match(await finding(), /^fault.*\/moved\/sayso does not exist/);

  assert.equal(await results("disconnect"), "restored restored restored restored unchanged unchanged");
  assert.equal(readFileSync(file, "utf8"), CONFIGURATION);
});

test("a key in an address stays out of the arguments, and odd entries are wrapped once and restored", async (t) => {
  const machine = new Machine(t);
  const [file, renamed] = [join(machine.project, ".mcp.json"), join(machine.root, "sayso-linux")];
  const servers = { keyed: { type: "http", url: "https://mcp.example/s/hunter2/mcp" }, numbered: { command: "srv", args: ["--port", 3000] } };
  const original = JSON.stringify({ mcpServers: servers }, null, 2);
  writeFileSync(file, original);
  copyFileSync(SAYSO, renamed);
  const results = async (verb) => {
    const { stdout } = await machine.spawn(renamed, [verb, "mcp", "--server", "keyed", "--server", "numbered", "--json"]).done;
    return jsonLines(stdout).map(({ result }) => result).join(" ");
  };
  assert.deepEqual([await results("connect"), await results("connect")], ["wrapped wrapped", "unchanged unchanged"]);
  assert.doesNotMatch(JSON.parse(readFileSync(file, "utf8")).mcpServers.keyed.args.join(" "), /hunter2/);
  assert.equal(await results("disconnect"), "restored restored");
  assert.equal(readFileSync(file, "utf8"), original);
});

test("comments, and variables that were added to a wrapped entry, are kept", async (t) => {
  const machine = new Machine(t);
  const file = join(machine.project, ".mcp.json");
  const original = `{ "servers": { "a": {
  "type": "http",
  "url": "https://mcp.example/mcp", // live
  "headers": {
    // rotate in March
    "Authorization": "Bearer new" // since May
    // "Authorization": "Bearer staging"
  }
} } }`;
  writeFileSync(file, original);
  await machine.json(["connect", "mcp"]);
  const wrapped = readFileSync(file, "utf8");
  await machine.json(["disconnect", "mcp"]);
  assert.equal(readFileSync(file, "utf8"), original);

  writeFileSync(file, wrapped.replace('"env": {', '"env": { "SSL_CERT_FILE": "/ca",'));
  await machine.json(["disconnect", "mcp"]);
  const { env, headers } = JSON.parse(readFileSync(file, "utf8").replace(/\s\/\/.*/g, "")).servers.a;
  assert.deepEqual([env, headers], [{ SSL_CERT_FILE: "/ca" }, { Authorization: "Bearer new" }]);
});

test("a file that cannot be wrapped is left alone, and the cause is named", async (t) => {
  const machine = new Machine(t);
  const file = join(machine.project, "servers.json");
  for (const [text, args, cause] of [
    ['{"mcpServers": {', [], /not valid JSON.*line 1/],
    ['{"other": {}}', [], /at least one server/],
    [CONFIGURATION, ["--server", "typo"], /"typo" must be one of its servers/],
  ]) {
    writeFileSync(file, text);
    const { code, stderr } = await machine.spawn(SAYSO, ["connect", "mcp", file, ...args]).done;
    assert.equal(code, 1);
    assert.match(stderr, cause);
    assert.equal(readFileSync(file, "utf8"), text);
  }
});
