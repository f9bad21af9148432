// Finding sessions: by agent, or all of them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { agent } from "../support/managed-server.mjs";
import { until } from "../support/sayso.mjs";
import { Hosted, kill, policy } from "./hosted.mjs";

const DENY_SHELL = policy([{ id: "no-shell", effect: "deny", tool: "Bash" }]);
const ls = (session, options) => session.call("bash", { command: "ls" }, options);

describe("a workspace", { concurrency: 4 }, () => {
  test("is caught up newest first, at one read for each finished session and none after a restart", async (t) => {
    const machine = await Hosted.start(t);
    const { server } = machine;
    const finished = server.addFinished(300);
    const longWaiting = ls(finished[0]);
    finished[0].updatedAt = finished[0].createdAt;
    const gate = server.inject({ route: "history", session: finished[150], status: 529, times: Infinity });
    await machine.connect("--all");
    const watcher = machine.serve();

    await machine.pending(longWaiting);
    await machine.health(({ catch_up }) => catch_up && !catch_up.listing && catch_up.total - catch_up.done === 1 && catch_up.done > 290);
    gate.times = 0;
    await machine.caughtUp();
    const order = [...new Set(server.requests.filter((seen) => seen.route === "history").map((seen) => seen.session))];
    const place = (index) => order.indexOf(finished[index].id);
    assert.ok(place(299) < place(200) && place(200) < place(100) && place(100) < place(1));
    assert.equal(server.count("stream"), 1);

    await kill(watcher);
    const whileAway = ls(finished[10]);
    server.requests.length = 0;
    const restarted = performance.now();
    machine.serve();
    await machine.pending(whileAway);
    await machine.caughtUp();
    // Spare reads go round the finished sessions, at most one each tenth of a second.
    const spare = (performance.now() - restarted) / 100;
    assert.ok(server.count("history") <= 6 + spare, `${server.count("history")} histories were read`);
  });

  test("shows new sessions, a burst of them, and old ones that work again", async (t) => {
    const machine = await Hosted.start(t);
    const finished = machine.server.addFinished(250);
    await machine.connect("--all");
    machine.serve();
    await machine.caughtUp();

    const createdIdle = machine.server.addSession({ status: "idle" });
    const burst = Array.from({ length: 140 }, () => ls(machine.server.addSession()));
    const ids = [...burst, ls(finished[0]), ls(Object.assign(finished[1], { asyncTools: true }))];
    const shortTurn = ls(finished[2], { permission: "allow" });
    finished[2].finish();
    await machine.following(createdIdle);
    ids.push(ls(createdIdle));

    await until("them all", async () => (await machine.json(["queue"])).length === ids.length);
    assert.deepEqual((await machine.json(["queue"])).map((entry) => entry.tool_use_id).sort(), ids.sort());
    assert.equal((await machine.logged(shortTurn)).actor, "platform");
  });

  test("shows an old session that waits again, even if the listing gives no sign of it", async (t) => {
    const machine = await Hosted.start(t, { quirks: { listingHidesActivity: true } });
    const [old] = machine.server.addFinished(8);
    await machine.connect("--all");
    machine.serve();
    await machine.caughtUp();
    await machine.pending(ls(old));
  });

  test("lets go of a session that has finished, keeps one that waits, and finds the first again", async (t) => {
    const machine = await Hosted.start(t, { config: "linger_seconds = 1" });
    const [waiting, finishing] = [machine.server.addSession(), machine.server.addSession()];
    await machine.connect("--all");
    machine.serve();
    await machine.pending(ls(waiting));
    await machine.following(finishing);
    finishing.finish();
    await until("its stream to close", () => finishing.streams.size === 0);
    await machine.health((health) => health.following === 1);
    assert.equal(waiting.streams.size, 1);

    const id = ls(finishing);
    await machine.decide("approve", id);
    assert.ok((await machine.settled(id)).write_back.wrote_back);
  });

  test("withdraws the calls of an old session that is archived", async (t) => {
    const machine = await Hosted.start(t);
    const [old] = machine.server.addFinished(60);
    const id = ls(old);
    await machine.connect("--all");
    machine.serve();
    await machine.pending(id);
    old.archive();
    assert.equal((await machine.settled(id)).context.delivery.why, "The session was archived.");
  });

  test("stops reading finished sessions that are archived or deleted", async (t) => {
    const machine = await Hosted.start(t);
    const { server } = machine;
    const [archived, deleted, ...kept] = server.addFinished(27);
    await machine.connect("--all");
    machine.serve();
    await machine.caughtUp();
    archived.archive();
    deleted.delete();
    const twoMoreRounds = (before = server.count("history", kept[0])) => until("two rounds", () => server.count("history", kept[0]) >= before + 2);
    const reads = () => [archived, deleted].map((session) => server.count("history", session));
    await twoMoreRounds();
    const before = reads();
    await twoMoreRounds();
    assert.deepEqual(reads(), before);
  });

  for (const governed of [["agent_a"], ["agent_a", "agent_b"]]) {
    test(`is left alone but for the sessions of ${governed.join(" and ")}`, async (t) => {
      const machine = await Hosted.start(t, { policy: DENY_SHELL });
      const sessions = ["agent_c", "agent_b", "agent_a"].map((id) => machine.server.addSession({ agent: agent({ id }) }));
      sessions.forEach((session) => ls(session));
      await machine.connect(...governed.flatMap((id) => ["--agent", id]));
      machine.serve();
      await machine.caughtUp();
      for (const session of sessions) {
        if (governed.includes(session.agent.id)) await until("a denial", () => session.verdicts.size);
        else assert.ok(!machine.server.requests.some((seen) => seen.session === session.id));
      }
    });
  }

  test("is governed by the connection that names a session most directly", async (t) => {
    const machine = await Hosted.start(t, { policy: DENY_SHELL });
    const { server } = machine;
    const [observed, enforced, spared] = ["agent_a", "agent_b", "agent_b"].map((id) => server.addSession({ agent: agent({ id }) }));
    await machine.connect("--all");
    machine.serve();
    await machine.following(enforced);
    await machine.connect("--session", spared.id, "--observe");
    await machine.connect("--agent", "agent_b");
    await until("the takeover", async () => (await machine.json(["connections"])).every(({ health }) => health.following === 1));

    const ids = [observed, enforced, spared].map((session) => ls(session));
    assert.equal((await machine.settled(ids[1])).write_back.rule_id, "no-shell");
    await Promise.all([machine.pending(ids[0]), machine.pending(ids[2])]);
    assert.deepEqual([observed.posted, spared.posted], [[], []]);

    assert.equal((await machine.run(["disconnect", "managed", "--session", spared.id])).code, 0);
    await machine.decide("approve", ids[2]);
    assert.ok((await machine.settled(ids[2])).write_back.wrote_back);
  });

  test("is read within the default budget, and a new session does not wait for the backlog", async (t) => {
    const machine = await Hosted.start(t, { budget: null });
    const { server } = machine;
    server.addFinished(2000);
    await machine.connect("--all");
    server.requests.length = 0;
    machine.serve();
    await until("the first burst to be spent", () => server.requests.length > 35);
    const id = ls(server.addSession());
    await machine.decide("approve", id);
    await machine.settled(id);

    const reads = server.requests.filter((seen) => seen.route !== "send");
    const seconds = (reads.at(-1).at - reads[0].at) / 1000;
    assert.ok(reads.length <= 31 + 4.5 * (seconds + 2), `${reads.length} reads in ${seconds} s`);
    assert.ok(await machine.health(({ catch_up }) => catch_up.done < 1000));
  });
});
