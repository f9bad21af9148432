// Streams, histories and proxies that misbehave.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";

import { until } from "../support/sayso.mjs";
import { HOSTED, Hosted, policy } from "./hosted.mjs";

const FRAMES = {
  "named message": (_, data) => `event: message\ndata: ${data}\n\n`,
  "without a name": (_, data) => `data:${data}\n\n`,
  "with CRLF, comments and several data lines": (name, data) => `: hi\r\nevent: ${name}\r\ndata: {\r\ndata: ${data.slice(1)}\r\n\r\n`,
};

describe("a call reaches the queue", { concurrency: 5 }, () => {
  for (const [shape, frame] of Object.entries(FRAMES)) {
    test(`in frames ${shape}, with split UTF-8, among unknown events`, async (t) => {
      const machine = await Hosted.start(t, { quirks: { frame, splitsUtf8: true } });
      const session = await machine.watchedSession();
      session.emit({ type: "agent.daydream", input: { depth: 7 } });
      session.streams.forEach((stream) => stream.write("data: not json\n\ndata: [1]\n\n"));
      const id = session.call("bash", { command: "echo 😀é" }, { lateMs: 3_600_000 });
      assert.deepEqual((await machine.pending(id)).input, { command: "echo 😀é" });
    });
  }

  test("when its idle event comes first and the history has it only later", async (t) => {
    const machine = await Hosted.start(t);
    const session = await machine.watchedSession();
    await machine.pending(session.call("bash", { command: "ls" }, { streamed: false, lateMs: 4000 }));
    assert.deepEqual(session.posted, []);
  });

  test("when it was made just before the stream opened and became readable after the history was read", async (t) => {
    const machine = await Hosted.start(t);
    const session = machine.server.addSession({ asyncTools: true });
    let id;
    machine.server.inject({ route: "stream", before: () => (id = session.call("bash", { command: "ls" }, { lateMs: 1500 })) });
    await machine.connect("--session", session.id);
    machine.serve();
    await machine.pending(await until("the call", () => id));
  });

  test("when the stream stalls and its heartbeats stop", async (t) => {
    const machine = await Hosted.start(t, { quirks: { heartbeatMs: 100, heartbeat: ":\n\n" } });
    const session = await machine.watchedSession({ asyncTools: true });
    await until("the second look at the history", () => machine.server.count("history") > 1);
    session.streams.forEach((stream) => (stream.stalled = true));
    await machine.pending(session.call("bash", { command: "ls" }));
    assert.ok(machine.server.count("stream") > 1);
  });

  test("when a stream without heartbeats stalls, since the session's status gives that away", async (t) => {
    const machine = await Hosted.start(t, { quirks: { heartbeatMs: 3_600_000 } });
    const session = await machine.watchedSession();
    await until("the second look at the history", () => machine.server.count("history") > 1);
    session.streams.forEach((stream) => (stream.stalled = true));
    await machine.pending(session.call("bash", { command: "ls" }));
    await until("a new stream", () => machine.server.count("stream") > 1, 30_000);
  });

  test("after an error frame", async (t) => {
    const machine = await Hosted.start(t);
    const session = await machine.watchedSession();
    session.streams.forEach((stream) => stream.write('event: error\ndata: {"type":"error"}\n\n'));
    await until("a new stream", () => machine.server.count("stream") > 1);
    await machine.pending(session.call("bash", { command: "ls" }));
  });

  for (const fault of [{ status: 404 }, { status: 200, html: true }, { hang: true }]) {
    test(`by polling, when every stream gets ${JSON.stringify(fault)}`, async (t) => {
      const machine = await Hosted.start(t);
      const session = machine.server.addSession();
      machine.server.inject({ route: "stream", times: Infinity, ...fault });
      await machine.connect("--session", session.id);
      machine.serve();
      await machine.health((health) => health.polled === 1 && !health.catch_up);
      const id = session.call("bash", { command: "ls" });
      await machine.decide("approve", id);
      assert.ok((await machine.settled(id)).write_back.wrote_back);
    });
  }

  test("and stays there while a proxy answers everything with its own 404", async (t) => {
    const machine = await Hosted.start(t);
    const session = await machine.watchedSession();
    const id = session.call("bash", { command: "ls" });
    await machine.pending(id);
    const proxy = machine.server.inject({ status: 404, html: true, times: Infinity });
    session.streams.forEach((stream) => stream.cut());
    assert.match((await machine.health("retrying")).reason, /proxy.*HTTP 404/);
    await machine.decide("approve", id);
    proxy.times = 0;
    assert.ok((await machine.settled(id)).write_back.wrote_back);
    await machine.health("live");
  });

  test("once a locked store takes it, and nothing is sent before", async (t) => {
    const machine = await Hosted.start(t, { policy: policy([{ id: "ls", effect: "allow", tool: "Bash", scope: HOSTED }]) });
    const session = await machine.watchedSession();
    const locker = machine.spawn("sqlite3", [join(machine.saysoHome, "sayso.db")], { keepStdin: true });
    locker.stdin.write(".timeout 30000\nBEGIN IMMEDIATE;\nSELECT 'held';\n");
    await until("the lock", () => locker.output.stdout.includes("held"));
    const [ruled, held] = [session.call("bash", { command: "ls" }), session.call("read", { file_path: "a" })];
    await until("the watcher to say why", () => machine.watcher.output.stderr.includes("store is locked"));
    assert.deepEqual(session.posted, []);

    locker.stdin.end();
    await machine.pending(held);
    assert.ok((await machine.settled(ruled)).write_back.wrote_back);
  });

  test("from one session while others hang or fail", async (t) => {
    const machine = await Hosted.start(t);
    const sessions = Array.from({ length: 30 }, (_, index) => machine.server.addSession({ status: index % 3 ? "running" : "idle" }));
    sessions.forEach((session, index) => machine.server.inject({ session, times: Infinity, ...(index % 2 ? { hang: true } : { status: 529 }) }));
    await machine.connect("--all", "--enforce");
    machine.serve();
    await machine.health("retrying");
    const id = machine.server.addSession().call("bash", { command: "ls" });
    await machine.decide("approve", id);
    assert.ok((await machine.settled(id)).write_back.wrote_back);
  });

  test("and is answered while reads are told to wait, which they do", async (t) => {
    const machine = await Hosted.start(t);
    const { server } = machine;
    const session = await machine.watchedSession();
    await until("the second look at the history", () => server.count("history") > 1);
    let limitedAt;
    server.inject({ route: "session", status: 429, headers: { "retry-after": "6" }, before: () => (limitedAt = performance.now()) });
    await until("the 429", () => limitedAt);
    const id = session.call("bash", { command: "ls" });
    await machine.decide("approve", id);
    await machine.settled(id);

    const next = await until("the next read", () => server.requests.find((seen) => seen.at > limitedAt && seen.route !== "send"));
    assert.ok(next.at - limitedAt >= 5990, `it came after ${next.at - limitedAt} ms`);
  });
});
