// Clients and servers that break the protocol.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import test from "node:test";
import { settled } from "../support/records.mjs";
import { Machine, until } from "../support/sayso.mjs";
import { isRunning } from "../support/terminal.mjs";
import { allowingAllBut, nextInQueue, RawGate } from "./support.mjs";

const lastCall = async (machine) => (await machine.json(["log"]))[0];

function assertError({ isError, text }, cause) {
  assert.match(text, cause);
  assert.ok(isError);
}

test("a call is forwarded byte for byte, and its id releases it only once", async (t) => {
  const gate = new RawGate(new Machine(t, allowingAllBut()));
  const line = '{ "id": 1, "params": {"arguments": {"z": 1.10, "a": 1e400, "u": "\\u00e9"}, "name": "echo"}, "method": "tools/call", "jsonrpc": "2.0" }';
  assert.equal((await gate.exchange(line)).result.content[0].text, "ran");
  assert.match((await gate.exchange(line)).result.content[0].text, /duplicate_call/);
  assertError(await gate.call(1, "echo"), /id_reused/);
  assert.deepEqual(gate.received(), [line]);
});

test("what cannot be read in one way is not forwarded", async (t) => {
  const gate = new RawGate(new Machine(t, allowingAllBut(["deny", "crash"])));
  const crash = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"crash"}}';
  for (const line of [
    crash.slice(0, -1),
    `[${crash}]`,
    crash.replace('"method"', '"method":"ping","method"'),
    crash.replace('"name"', '"name":"echo","name"'),
    crash.replace('"name"', '"name":"echo","Name"'),
    crash.replace('"id":1,', ""),
  ]) {
    assert.match([await gate.exchange(line)].flat()[0].error.message, /did not forward/, line);
  }
  assertError(await gate.call(2, "echo", { PATH: "/etc" }), /"PATH" could be read as "path"/);
  assert.deepEqual(gate.received(), []);

  // The server takes a carriage return for the end of a line.
  assert.deepEqual((await gate.exchange(`{"jsonrpc":"2.0","id":3,"method":"ping","params":\r${crash}\r}`)).result, {});
});

test("a tool whose schema cannot be used is never called", async (t) => {
  const machine = new Machine(t, allowingAllBut());
  const gate = new RawGate(machine);
  assertError(await gate.call(1, "broken"), /schema cannot be used/);
  assertError(await gate.call(2, "remote"), /schema cannot be used/);
  assertError(await gate.call(3, "bare"), /no input schema/);
  assertError(await gate.call(4, "unlisted"), /lists no tool/);
  assertError(await new RawGate(machine, "no-list").call(1, "echo"), /tools_unavailable.*could not be listed: no listing today/s);
  assert.deepEqual(gate.received(), []);
});

test("changes to the tools and to the policy are followed", async (t) => {
  const machine = new Machine(t, allowingAllBut());
  const gate = new RawGate(machine);
  assert.equal((await gate.call(1, "echo", { path: "a" })).text, "ran");
  await gate.call(2, "retype");
  assertError(await gate.call(3, "echo", { path: "a" }), /schema_invalid/);
  machine.setPolicy(allowingAllBut(["deny", "echo"]));
  assertError(await gate.call(4, "echo", { path: 1 }), /deny-echo/);
});

test("a server's crash answers every open call, and leaves the outcome unknown", async (t) => {
  const machine = new Machine(t, allowingAllBut(["ask", "echo"]));
  const gate = new RawGate(machine);
  gate.send({ id: 1, method: "tools/call", params: { name: "echo" } });
  const held = await nextInQueue(machine);
  gate.send({ id: 2, method: "tools/call", params: { name: "crash" } });
  const { code, stderr } = await gate.process.done;
  assert.deepEqual([code, stderr], [1, "sayso: the server ended (exit status: 3)\n"]);
  const texts = Object.fromEntries(gate.replies().map(({ id, result }) => [id, result.content[0].text]));
  assert.match(texts[1], /was not run/);
  assert.match(texts[2], /unknown whether the call ran/);
  assert.equal((await lastCall(machine)).delivery.state, "unknown");
  assert.equal((await machine.show(held.id)).decision.reason_code, "withdrawn");
});

for (const effect of ["allow", "ask"]) {
  test(`killing the gate after an ${effect} has released a call leaves the outcome unknown`, async (t) => {
    const machine = new Machine(t, allowingAllBut([effect, "hang"]));
    const gate = new RawGate(machine);
    await gate.call(1, "echo");
    await until("the reply's record", async () => (await lastCall(machine)).delivery.state === "delivered");
    gate.send({ id: 2, method: "tools/call", params: { name: "hang" } });
    if (effect === "ask") await machine.json(["approve", (await nextInQueue(machine)).id]);
    await until("the release", () => gate.received().length === 2);
    gate.process.kill("SIGKILL");
    await gate.process.done;
    assert.equal((await lastCall(machine)).delivery.state, "unknown");
  });
}

test("junk never reaches the client, and junk in place of a reply is an error", async (t) => {
  const machine = new Machine(t, allowingAllBut());
  assert.equal((await new RawGate(machine).call(1, "chatty")).text, "ran");
  assertError(await new RawGate(machine).call(1, "junk"), /not MCP: Loading/);
});

test("a slow reply after a log line is not a second reply, and the next one is waited for", async (t) => {
  const machine = new Machine(t, allowingAllBut());
  const gate = new RawGate(machine);
  assertError(await gate.call(1, "slow"), /unknown whether the call ran/);
  await until("the late reply's record", async () => (await lastCall(machine)).delivery.state === "delivered", 10_000);
  assert.equal((await gate.call(2, "slow")).text, "ran");
  assert.deepEqual(gate.replies().map(({ id }) => id), [1, 2]);
});

/** The gate in front of an HTTP server that answers a call with the event stream `frames(reply)`. */
async function streamingGate(machine, frames) {
  const server = createServer(async (request, response) => {
    const { id, method } = await json(request);
    const reply = (result) => JSON.stringify({ jsonrpc: "2.0", id, result });
    if (method === "tools/list") return void response.end(reply({ tools: [{ name: "echo", inputSchema: { type: "object" } }] }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    Readable.from(frames((text) => reply({ content: [{ type: "text", text }] }))).pipe(response, { end: false });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  machine.onEnd(() => server.close().closeAllConnections());
  return new RawGate(machine, "", ["--url", `http://127.0.0.1:${server.address().port}/mcp`]);
}

test("an event stream may start with a byte-order mark, and one that is no text or has no end is an error", async (t) => {
  const machine = new Machine(t, allowingAllBut());
  const call = async (frames) => (await streamingGate(machine, frames)).call(1, "echo");
  assert.equal((await call((reply) => [`\ufeffdata: ${reply("ran")}\r\n\r\n`])).text, "ran");
  assertError(await call((reply) => [Buffer.from(`data: ${reply("\xff")}\n\n`, "latin1")]), /cannot be read.*utf-8/);
  assertError(await call(() => ["data: ", ...Array(257).fill(Buffer.alloc(1 << 20, "x"))]), /larger than 256 MB/);
});

test("when the client ends, calls that it sent are answered and held ones are withdrawn", async (t) => {
  const machine = new Machine(t, allowingAllBut(["ask", "chatty"]));
  const gate = new RawGate(machine);
  gate.send({ id: 1, method: "tools/call", params: { name: "chatty" } });
  const { id } = await nextInQueue(machine);
  gate.send({ id: 2, method: "tools/call", params: { name: "echo" } });
  gate.process.stdin.end();
  assert.equal((await gate.process.done).code, 0);
  assert.equal(gate.replies().find((reply) => reply.id === 2).result.content[0].text, "ran");
  assert.equal((await settled(machine, id)).decision.reason_code, "withdrawn");
  assert.equal(gate.received().length, 1);
});

const request = (id, name, args) => ({ id, method: "tools/call", params: { name, arguments: args } });
const cancel = (requestId) => ({ method: "notifications/cancelled", params: { requestId } });

for (const [how, giveUp] of [["cancelled", (gate) => gate.send(cancel(1))], ["left", (gate) => gate.process.stdin.end()]]) {
  test(`a held call that is ${how} while the server is busy is withdrawn`, async (t) => {
    const machine = new Machine(t, allowingAllBut(["ask", "chatty"]));
    const gate = new RawGate(machine);
    machine.onEnd(() => writeFileSync(`${gate.log}.go`, ""));
    gate.send(request(1, "chatty"));
    const { id } = await nextInQueue(machine);
    gate.send(request(2, "busy"));
    gate.send(request(3, "echo", { text: "x".repeat(1 << 20) }));
    gate.send({ id: 4, method: "tools/list" });
    gate.send(request(5, "echo"));
    giveUp(gate);
    await until("the queue to empty", async () => (await machine.json(["queue"])).length === 0, 10_000);
    assert.equal((await settled(machine, id)).decision.reason_code, "withdrawn");
    gate.process.stdin.end();
    writeFileSync(`${gate.log}.go`, "");
    await gate.process.done;
    assert.doesNotMatch(gate.received().join(), /chatty/);
  });
}

test("a reply that comes after a cancel is recorded", async (t) => {
  const machine = new Machine(t, allowingAllBut());
  const gate = new RawGate(machine);
  gate.send(request(1, "busy"));
  await until("the release", () => gate.received().length === 1);
  gate.send(cancel(1));
  await gate.exchange("{");
  writeFileSync(`${gate.log}.go`, "");
  await until("the reply's record", async () => (await lastCall(machine)).delivery.state === "delivered", 10_000);
});

test("a reply that is glued to junk is an error, also from a server that is known to log", async (t) => {
  const gate = new RawGate(new Machine(t, allowingAllBut()));
  await gate.call(1, "chatty");
  assertError(await gate.call(2, "glued"), /unknown whether the call ran/);
});

test("a server that closes its input is sent nothing more, and is ended", async (t) => {
  const machine = new Machine(t, allowingAllBut());
  const gate = new RawGate(machine);
  await gate.call(1, "deaf");
  assertError(await gate.call(2, "echo"), /was not run: the server closed its input/);
  assert.equal((await lastCall(machine)).delivery.state, "gone");
  assert.equal((await gate.process.done).code, 1);
});

test("over HTTP a slow server delays no cancel, empty streams end, and a refused connection runs nothing", async (t) => {
  const machine = new Machine(t, allowingAllBut(["ask", "held"]));
  const server = createServer(async (incoming, response) => {
    const { id, method } = incoming.method === "POST" ? await json(incoming) : {};
    const tools = ["echo", "held"].map((name) => ({ name, inputSchema: { type: "object" } }));
    if (method === "tools/list") return void response.end(JSON.stringify({ jsonrpc: "2.0", id, result: { tools } }));
    if (method?.startsWith("notifications/")) return;
    response.writeHead(200, { "content-type": "text/event-stream" }).end(method ? "id: 1\ndata: \n\n" : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  machine.onEnd(stop);
  const gate = new RawGate(machine, "", ["--url", `http://127.0.0.1:${server.address().port}/mcp`]);
  assertError(await gate.call(1, "echo"), /closed the stream without a reply/);

  gate.send(request(2, "held"));
  await nextInQueue(machine);
  for (let count = 0; count < 4; count++) gate.send({ method: "notifications/roots/list_changed" });
  gate.send(cancel(2));
  await until("the queue to empty", async () => (await machine.json(["queue"])).length === 0, 10_000);

  stop();
  assertError(await gate.call(3, "echo"), /was not run.*refused/);
  assert.equal((await lastCall(machine)).delivery.state, "gone");
});

test("a server that cannot be started is named", async (t) => {
  const { code, stderr } = await new Machine(t).run(["mcp", "--name", "srv", "--", "no-such-server"]);
  assert.equal(code, 1);
  assert.match(stderr, /cannot start the MCP server no-such-server/);
});

for (const [how, end] of [["ends its input", (gate) => gate.stdin.end()], ["sends SIGTERM", (gate) => gate.kill()]]) {
  test(`a server that would run on is stopped when the client ${how}`, async (t) => {
    const gate = new RawGate(new Machine(t, allowingAllBut()), "stubborn");
    await gate.call(1, "echo");
    const [, pid] = readFileSync(gate.log, "utf8").match(/^pid (\d+)/);
    end(gate.process);
    await until("the server to end", () => !isRunning(pid));
    await gate.process.done;
  });
}
