// Oversized bodies, slow clients, bad tokens and other versions.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import https from "node:https";
import net from "node:net";
import { join } from "node:path";
import test from "node:test";
import tls from "node:tls";
import { heldCall, SharedDesk } from "./team.mjs";

/** Sends `text` and no more. Resolves, once the server has closed the connection, with what it said. */
function stall(desk, text) {
  const address = { host: "127.0.0.1", port: Number(desk.port) };
  const socket = text === undefined ? net.connect(address) : tls.connect({ ...address, ca: desk.certificate.toString() }, () => socket.write(text));
  let reply = "";
  socket.on("data", (data) => (reply += data)).on("error", () => {});
  return new Promise((resolve) => socket.on("close", () => resolve(reply)));
}

const head = (path, token, length) => `POST ${path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${token}\r\nContent-Length: ${length}\r\n\r\n`;

test("an oversized body is refused unread, and a malformed one is named", async (t) => {
  const desk = await SharedDesk.open(t);
  const token = await desk.key("ci", "agent");
  assert.match(await stall(desk, head("/v1/calls", token, 2 ** 30)), /^HTTP\/1.1 413[^]*larger than 49152 KB/);
  assert.match(await stall(desk, head("/v1/join", "", 100_000)), /^HTTP\/1.1 413[^]*larger than 64 KB/);
  const chunked = `POST /v1/join HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n10001\r\n${"x".repeat(0x10001)}\r\n`;
  assert.match(await stall(desk, chunked), /^HTTP\/1.1 413/);
  for (const body of ["", "[", '{"machine":"m"}', { machine: "", calls: [] }]) {
    assert.equal((await desk.http("POST", "/v1/calls", { token, body })).status, 400);
  }

  const good = heldCall();
  const bad = [{ input: [] }, { tool_name: "" }, { entry: { ...good.entry, id: "../../x" } }].map((fields) => ({ ...heldCall(), ...fields }));
  const { body } = await desk.http("POST", "/v1/calls", { token, body: { machine: "m", calls: [...bad, good] } });
  assert.deepEqual(body.refused.map(({ origin }) => origin), bad.map(({ origin }) => origin));
  assert.deepEqual((await desk.json(["log"])).map((row) => row.approval_id), [good.entry.id]);
});

test("slow clients are cut off, and members are served meanwhile", async (t) => {
  const desk = await SharedDesk.open(t);
  const token = await desk.key("ann", "reviewer");
  let closed = 0;
  const texts = [undefined, "GET /health HTTP/1.1\r\nHo", `${head("/v1/calls", token, 500)}{`];
  const slow = Array.from({ length: 150 }, (_, n) => stall(desk, texts[n % 3]).finally(() => closed++));
  const id = await desk.hold(token);
  assert.equal((await desk.http("POST", `/v1/calls/${id}/decision`, { token, body: { outcome: "deny" } })).status, 200);
  assert.equal(closed, 0);
  assert.match((await Promise.all(slow))[2], /^HTTP\/1.1 408[^]*too slowly/);
});

test("repeated bad tokens get 429, and a good one from the same address is served", async (t) => {
  const desk = await SharedDesk.open(t);
  const token = await desk.key("ci", "agent");
  const statuses = [];
  for (let n = 0; n < 23; n++) statuses.push((await desk.http("GET", "/v1/me", { token: `bad${n}` })).status);
  assert.deepEqual(statuses, [...Array(20).fill(401), 429, 429, 429]);
  assert.match((await desk.http("GET", "/metrics", { token })).body, /^sayso_bad_tokens_total 23$/m);
});

test("a client and a server of different protocols name both versions", async (t) => {
  const desk = await SharedDesk.open(t);
  const dev = await desk.member("dev", "agent");
  const headers = { "sayso-protocol": "2", "sayso-version": "9.0.0" };
  const { status, body } = await desk.http("GET", "/v1/me", { token: dev.token, headers });
  assert.equal(status, 426);
  assert.match(body.message, /client is Sayso 9\.0\.0 and the shared desk is Sayso \d/);

  await desk.kill();
  const pem = readFileSync(join(desk.saysoHome, "team-certificate.pem"));
  const newer = https.createServer({ cert: pem, key: pem }, (_, reply) => reply.writeHead(200, headers).end("{}"));
  t.after(() => newer.close().closeAllConnections());
  await once(newer.listen(desk.port, "127.0.0.1"), "listening");
  await dev.fails(["team", "status"], /shared desk is Sayso 9\.0\.0.*update the older one/);
});
