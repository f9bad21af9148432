// The record says what really became of each call.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { agent } from "../support/managed-server.mjs";
import { until } from "../support/sayso.mjs";
import { Hosted, kill } from "./hosted.mjs";

async function waitingCall(t, quirks) {
  const machine = await Hosted.start(t, { quirks });
  const session = await machine.watchedSession();
  const id = session.call("bash", { command: "make deploy" });
  await machine.pending(id);
  return { machine, server: machine.server, session, id };
}

const ENDINGS = {
  interrupted: (session) => session.interrupt(),
  "interrupted or ended": (session) => session.interrupt({ withResults: false }),
  archived: (session) => session.archive(),
  deleted: (session) => session.delete(),
  terminated: (session) => {
    session.waiting.clear();
    session.emit({ type: "session.status_terminated" });
  },
};

describe("the outcome of a hosted call", { concurrency: 6 }, () => {
  test("is another client's answer, if that came first", async (t) => {
    const { machine, session, id } = await waitingCall(t);
    session.confirm(id, "deny", "Not on a Friday.");
    const { approval, decision, write_back } = await machine.settled(id);
    assert.deepEqual(
      [approval.status, decision.actor, decision.message, write_back.wrote_back],
      ["denied", "platform:another-client", "Not on a Friday.", false],
    );
    assert.match((await machine.run(["approve", approval.id])).stderr, /already denied by platform:another-client/);
    assert.deepEqual(session.posted, []);
  });

  test("is not ours if another client's denial without our message came during a failed send", async (t) => {
    const { machine, server, session, id } = await waitingCall(t);
    server.inject({ route: "send", status: 500, before: () => session.confirm(id, "deny") });
    await machine.decide("deny", id, "-m", "Use staging.");
    const { context, write_back } = await machine.settled(id);
    assert.deepEqual([context.delivery.state, write_back.wrote_back], ["unknown", false]);
  });

  for (const lateConfirmation of ["refused", "stored", "dropped"]) {
    for (const theirs of ["allow", "deny"]) {
      test(`is another client's ${theirs} that beat ours, which the server ${lateConfirmation}`, async (t) => {
        const { machine, server, session, id } = await waitingCall(t, { lateConfirmation });
        server.inject({ route: "send", before: () => session.confirm(id, theirs) });
        await machine.decide("approve", id);
        const { context, write_back } = await machine.settled(id);
        assert.deepEqual(context.delivery, { state: "superseded", actor: "platform:another-client", effect: theirs });
        assert.deepEqual([write_back.wrote_back, session.posted.length], [false, 1]);
      });
    }

    test(`is not ours after an interrupt, when the server ${lateConfirmation} our answer`, async (t) => {
      const { machine, server, session, id } = await waitingCall(t, { lateConfirmation });
      server.inject({ route: "send", before: () => session.interrupt() });
      await machine.decide("approve", id);
      const { context, write_back } = await machine.settled(id);
      assert.deepEqual([context.delivery.state, write_back.wrote_back, session.posted.length], ["gone", false, 1]);
    });
  }

  for (const [how, end] of Object.entries(ENDINGS)) {
    for (const watching of [true, false]) {
      test(`is a withdrawal if the session was ${how} ${watching ? "under our eyes" : "while nobody watched"}`, async (t) => {
        const { machine, session, id } = await waitingCall(t);
        if (!watching) await kill(machine.watcher);
        end(session);
        if (!watching) machine.serve();
        const { approval, decision, context } = await machine.settled(id);
        assert.deepEqual([approval.status, decision.reason_code, session.posted], ["expired", "withdrawn", []]);
        assert.match(context.delivery.why, RegExp(how));
      });
    }
  }

  test("is known when the session was archived just before our answer", async (t) => {
    const { machine, server, session, id } = await waitingCall(t);
    server.inject({ route: "send", before: () => session.archive() });
    await machine.decide("approve", id);
    assert.deepEqual((await machine.settled(id)).context.delivery, { state: "gone", why: "The session was archived." });
    await machine.health("ended");
  });

  test("is a withdrawal when a subagent's thread ends", async (t) => {
    const { machine, session, id } = await waitingCall(t);
    const thread = session.addThread(agent());
    const lapsing = session.call("bash", { command: "ls" }, { thread });
    await machine.pending(lapsing);
    session.threadEvent(thread, "session.thread_status_terminated");
    assert.match((await machine.settled(lapsing)).context.delivery.why, /subagent stopped/);
    await machine.pending(id);
  });

  test("is still open when an idle event takes back the end of the turn", async (t) => {
    const { machine, session, id } = await waitingCall(t);
    session.finish();
    const secondLook = machine.server.inject({ route: "history", before: () => session.block() });
    await until("a second look", () => secondLook.times === 0);
    await machine.decide("approve", id);
    assert.ok((await machine.settled(id)).write_back.wrote_back);
  });

  test("is found in the history when the reply was lost, and nothing is sent twice", async (t) => {
    const { machine, server, session, id } = await waitingCall(t);
    server.inject({ route: "send", loseReply: true, before: () => session.streams.forEach((stream) => (stream.stalled = true)) });
    await machine.decide("deny", id, "-m", "No.");
    assert.ok((await machine.settled(id)).write_back.wrote_back);
    assert.equal(session.posted.length, 1);
  });

  test("is ours when the watcher died after its send was stored", async (t) => {
    const { machine, server, session, id } = await waitingCall(t);
    server.inject({ route: "send", before: () => machine.watcher.kill("SIGKILL") });
    await machine.decide("approve", id);
    await machine.watcher.done;
    assert.equal((await machine.show(id)).write_back.wrote_back, false);
    machine.serve();
    assert.ok((await machine.settled(id)).write_back.wrote_back);
    assert.equal(session.posted.length, 1);
  });

  for (const fault of [{ ignore: true }, { status: 529 }, { status: 400 }, { status: 502, html: true }, { status: 200, html: true }]) {
    test(`is sent again after ${JSON.stringify(fault)}, once the history shows that the call still waits`, async (t) => {
      const { machine, server, session, id } = await waitingCall(t);
      server.inject({ route: "send", ...fault });
      await machine.decide("approve", id);
      assert.ok((await machine.settled(id)).write_back.wrote_back);
      const routes = server.requests.map((seen) => seen.route);
      assert.ok(routes.slice(routes.indexOf("send"), routes.lastIndexOf("send")).includes("history"));
      assert.deepEqual([server.count("send"), session.posted.length], [2, 1]);
    });
  }
});
