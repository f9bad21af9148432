// The gate between real clients and real servers.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import test from "node:test";
import { Claude, tool } from "../support/claude.mjs";
import { settled, shown } from "../support/records.mjs";
import { Machine, until } from "../support/sayso.mjs";
import { allowingAllBut, connect, EVERYTHING, FILESYSTEM, gated, nextInQueue, serverScript, textOf } from "./support.mjs";

/** Each run of this call adds one "x" to the file. */
function counter(machine) {
  const path = join(machine.project, "count");
  writeFileSync(path, "|");
  const input = { path, edits: [{ oldText: "|", newText: "x|" }] };
  return { input, call: { name: "edit_file", arguments: input }, runs: () => readFileSync(path, "utf8").indexOf("|") };
}

test("server-filesystem: an approved call runs once, and a denied, expired or invalid one never", async (t) => {
  const machine = new Machine(t, allowingAllBut(["ask", "edit_file"], ["ask", "write_file", { expires_in: "1s" }], ["deny", "create_directory"]));
  const client = await connect(machine, gated("--", FILESYSTEM, machine.project));
  const { call, runs } = counter(machine);

  const approved = client.callTool(call);
  const entry = await nextInQueue(machine);
  assert.deepEqual([entry.tool_name, entry.input], ["mcp__srv__edit_file", call.arguments]);
  assert.equal(textOf(await client.callTool({ name: "read_text_file", arguments: { path: call.arguments.path } })), "|");
  await machine.json(["approve", entry.id]);
  assert.ok(!(await approved).isError);
  await shown(machine, entry.id, ({ write_back }) => write_back.wrote_back);

  const denied = client.callTool(call);
  await machine.json(["deny", (await nextInQueue(machine)).id, "-m", "Once is enough."]);
  const path = join(machine.project, "new");
  for (const [result, cause] of [
    [await denied, /Once is enough/],
    [await client.callTool({ name: "write_file", arguments: { path, content: "" } }), /approval_expired/],
    [await client.callTool({ name: "create_directory", arguments: { path } }), /deny-create_directory/],
    [await client.callTool({ name: "edit_file", arguments: { path: 7 } }), /schema_invalid/],
  ]) {
    assert.ok(result.isError);
    assert.match(textOf(result), cause);
  }
  assert.deepEqual([runs(), existsSync(path)], [1, false]);
});

test("server-filesystem: a relative path meets the rules wherever the server may resolve it", async (t) => {
  const machine = new Machine(t, allowingAllBut());
  const data = join(machine.root, "srv/data");
  mkdirSync(join(data, "private"), { recursive: true });
  writeFileSync(join(data, "private/k"), "hidden");
  writeFileSync(join(data, "open.txt"), "shown");
  const inData = await connect(machine, gated("--", FILESYSTEM, data));
  const inRoot = await connect(machine, gated("--", "sh", "-c", `exec "${FILESYSTEM}" "${machine.root}"`));
  const heldBy = async (client, name, input) => {
    const result = client.callTool({ name, arguments: input });
    const { id, matched_rule } = await nextInQueue(machine);
    await machine.json(["deny", id]);
    assert.ok((await result).isError);
    return matched_rule;
  };
  const read = async (client, path) => textOf(await client.callTool({ name: "read_text_file", arguments: { path } }));
  const hidden = { path: { path: `/${data}/private/**` } };

  for (const path of ["sayso/policy.json", "sayso/a b"]) {
    assert.equal(await heldBy(inRoot, "write_file", { path, content: "" }), "guard/sayso-files");
  }

  const files = { id: "files", effect: "deny", tool: "Read", input: hidden };
  machine.setPolicy({ ...allowingAllBut(), include: ["secrets", "destructive"], rules: [files, ...allowingAllBut().rules] });
  assert.equal(await heldBy(inData, "read_text_file", { path: "private/k" }), "files");
  assert.equal(await read(inData, "open.txt"), "shown");

  machine.setPolicy({ ...allowingAllBut(), rules: [files, ...allowingAllBut(["deny", "*", { id: "own", input: hidden }]).rules] });
  assert.equal(await heldBy(inRoot, "read_text_file", { path: "private/k" }), "own");
  assert.equal(await read(inData, join(data, "open.txt")), "shown");

  const notes = { id: "notes", effect: "allow", tool: "mcp__srv__write_file", input: { path: { path: "/notes/**" } } };
  machine.setPolicy({ version: 1, default: "inherit", rules: [notes] });
  assert.notEqual(await heldBy(inData, "write_file", { path: "notes/a", content: "" }), "notes");
});

async function everythingOverHttp(machine) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const server = machine.spawn(EVERYTHING, ["streamableHttp"], { env: { PORT: port } });
  await until("the server", () => server.output.stderr.includes("listening"));
  return ["--url", `http://127.0.0.1:${port}/mcp`];
}

for (const [transport, upstream] of [["stdio", () => ["--", EVERYTHING]], ["HTTP", everythingOverHttp]]) {
  test(`server-everything over ${transport}: all else passes, and a held call reports progress and can be cancelled`, async (t) => {
    const machine = new Machine(t, allowingAllBut(["ask", "echo"]));
    const options = { capabilities: { sampling: {} } };
    const [direct, client] = [await connect(machine, [EVERYTHING], options), await connect(machine, gated(...(await upstream(machine))), options)];
    for (const list of ["listTools", "listPrompts", "listResources"]) assert.deepEqual(await client[list](), await direct[list]());
    const image = { name: "get-tiny-image", arguments: {} };
    assert.deepEqual(await client.callTool(image), await direct.callTool(image));
    client.setRequestHandler("sampling/createMessage", () => ({ role: "assistant", model: "m", content: { type: "text", text: "sampled" } }));
    assert.match(textOf(await client.callTool({ name: "trigger-sampling-request", arguments: { prompt: "p" } })), /sampled/);

    const echo = { name: "echo", arguments: { message: "hi" } };
    const [progress, abort] = [[], new AbortController()];
    const cancelled = client.callTool(echo, { signal: abort.signal, onprogress: ({ message }) => progress.push(message) });
    const { id } = await nextInQueue(machine);
    await until("progress", () => progress.includes("Waiting for approval in Sayso"));
    abort.abort();
    await assert.rejects(cancelled);
    assert.equal((await settled(machine, id)).decision.reason_code, "withdrawn");

    for (const [verb, expected] of [["approve", /^Echo: hi$/], ["deny", /Denied by a reviewer/]]) {
      const result = client.callTool(echo);
      await machine.json([verb, (await nextInQueue(machine)).id]);
      assert.match(textOf(await result), expected);
    }
  });
}

async function statelessOverHttp(machine) {
  const [node, script] = serverScript("stateless_server.mjs");
  const server = machine.spawn(node, [script, "http"]);
  const port = await until("the server", () => server.output.stdout.trim());
  return ["--url", `http://127.0.0.1:${port}/mcp`, "--header", "Authorization=TOKEN"];
}

for (const [transport, upstream] of [["stdio", () => ["--", ...serverScript("stateless_server.mjs")]], ["HTTP", statelessOverHttp]]) {
  test(`revision 2026-07-28 over ${transport}: a continuation keeps its approval, once`, async (t) => {
    const machine = new Machine(t, allowingAllBut(["ask", "deploy"]));
    const options = { env: { TOKEN: "Bearer dummy" }, capabilities: { elicitation: {} }, versionNegotiation: { mode: { pin: "2026-07-28" } } };
    const client = await connect(machine, gated(...(await upstream(machine))), options);
    client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: {} }));
    const deploy = { name: "deploy", arguments: { region: "Zürich" } };

    const approved = client.callTool(deploy);
    await machine.json(["approve", (await nextInQueue(machine)).id]);
    assert.equal(textOf(await approved), "deployed to Zürich");

    const replayed = client.callTool({ ...deploy, inputResponses: { sure: { action: "accept", content: {} } } });
    await machine.json(["deny", (await nextInQueue(machine)).id]);
    assert.ok((await replayed).isError);
    assert.equal(readFileSync(join(machine.project, "deployed"), "utf8"), "Zürich\n");
  });
}

test("an HTTP server that refuses the gate gives a clear error", async (t) => {
  const machine = new Machine(t);
  await assert.rejects(connect(machine, gated(...(await statelessOverHttp(machine))), { env: { TOKEN: "wrong" } }), /HTTP 401.*--header/);
});

/** Claude Code with a server in its configuration, wrapped by `sayso connect mcp`. */
async function claudeWithGate(machine, script, connectHooks, server = { command: FILESYSTEM, args: [machine.project] }) {
  const file = join(machine.root, "servers.json");
  writeFileSync(file, JSON.stringify({ mcpServers: { srv: { ...server, alwaysLoad: true } } }));
  await machine.json(["connect", "mcp", file]);
  const settings = connectHooks ? {} : { permissions: { allow: ["mcp__srv"] } };
  return [await Claude.on(machine, script, { settings, connect: connectHooks }), { args: ["--mcp-config", file] }];
}

for (const hooks of [false, true]) {
  test(`Claude Code ${hooks ? "with" : "without"} the hooks: a person is asked once, and only an approved call runs`, async (t) => {
    const machine = new Machine(t, allowingAllBut(["ask", "edit_file"], ["ask", "write_file", { expires_in: "1s" }]));
    const { input, runs } = counter(machine);
    const late = tool("t3", "mcp__srv__write_file", { path: input.path, content: "xxx|" });
    const script = [tool("t1", "mcp__srv__edit_file", input), tool("t2", "mcp__srv__edit_file", input), late];
    const [claude, options] = await claudeWithGate(machine, script, hooks);
    const run = claude.headless(options);
    await machine.json(["approve", (await machine.pending("t1")).id]);
    await machine.json(["deny", (await machine.pending("t2")).id, "-m", "Once is enough."]);
    await run.done;
    assert.match((await claude.result("t2")).text, /Once is enough/);
    assert.match((await claude.result("t3")).text, /approval_expired/);
    assert.equal(runs(), 1);
    assert.equal((await machine.json(["log"])).filter((line) => line.approval_id).length, 3);
  });
}

test("a Yes in Claude Code's terminal also passes the gate", async (t) => {
  const machine = new Machine(t, allowingAllBut(["ask", "edit_file"]));
  const { input, runs } = counter(machine);
  const [claude, options] = await claudeWithGate(machine, { conversations: [{ match: "count", turns: [tool("t1", "mcp__srv__edit_file", input)] }] }, true);
  const terminal = await claude.interactive({ ...options, prompt: "/mcp" });
  await terminal.shows(/srv.*(connected|tools)/);
  await terminal.press("Escape");
  await terminal.shows(/for shortcuts/);
  await terminal.type("count");
  await terminal.shows(/❯\scount/);
  await terminal.press("Enter");
  await machine.pending("t1");
  await terminal.answerDialog("edit", "1");
  assert.ok(!(await claude.result("t1")).is_error);
  assert.equal(runs(), 1);
});

test("Claude Code reaches server-everything over HTTP through a wrapped entry", async (t) => {
  const machine = new Machine(t, allowingAllBut(["ask", "echo"]));
  const [, url] = await everythingOverHttp(machine);
  const [claude, options] = await claudeWithGate(machine, [tool("t1", "mcp__srv__echo", { message: "hi" })], false, { type: "http", url });
  const run = claude.headless(options);
  await machine.json(["approve", (await machine.pending("t1")).id]);
  await run.done;
  assert.equal((await claude.result("t1")).text, "Echo: hi");
});
