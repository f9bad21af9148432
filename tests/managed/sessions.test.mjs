// The main job, for sessions named by id, through `sayso serve`.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { until } from "../support/sayso.mjs";
import { HOSTED, Hosted, kill, policy } from "./hosted.mjs";

const RULES = [
  { id: "no-rm", effect: "deny", tool: "Bash", input: { command: { pattern: "^rm " } }, reason_code: "destructive" },
  { id: "search", effect: "allow", tool: "mcp__docs__search", scope: HOSTED },
  { id: "local-only", effect: "allow", tool: "Read" },
  { id: "quick", effect: "ask", tool: "WebFetch", expires_in: "1s" },
];

describe("a hosted session", { concurrency: 3 }, () => {
  test("has one call approved and another denied with a message, and the note stays here", async (t) => {
    const machine = await Hosted.start(t);
    const session = machine.server.addSession({ title: "Release 4.2" });
    session.userSays("Ship it");
    session.agentSays("Deploying now.");
    const input = '{"z":1.10,"command":"make deploy \\u00e9","n":123456789012345678901234567890}';
    const before = session.call("bash", input);
    await machine.connect("--session", session.id);
    machine.serve();

    await machine.pending(before);
    assert.ok((await machine.run(["queue", "--json"])).stdout.includes(`"tool_name":"Bash","input":${input}`));
    const live = session.call("create_issue", { title: "Oops" }, { server: "github" });
    assert.equal((await machine.pending(live)).tool_name, "mcp__github__create_issue");
    assert.deepEqual(session.posted, []);

    await machine.decide("approve", before);
    const approved = await machine.settled(before);
    await machine.decide("deny", live, "-m", "Use the staging project.", "--note", "private remark");
    const denied = await machine.settled(live);

    assert.deepEqual(session.posted, [
      { type: "user.tool_confirmation", tool_use_id: before, result: "allow" },
      { type: "user.tool_confirmation", tool_use_id: live, result: "deny", deny_message: denied.write_back.message },
    ]);
    assert.match(denied.write_back.message, /Use the staging project\. Do not retry/);
    assert.doesNotMatch(denied.write_back.message, /private remark/);
    assert.ok(approved.write_back.wrote_back && denied.write_back.wrote_back);
    const { source, session_title, agent, user_asked, agent_said, evaluation } = approved.context;
    assert.deepEqual(
      [source, session_title, agent, user_asked, agent_said, evaluation],
      ["managed", "Release 4.2", "Release bot", "Ship it", "Deploying now.", { type: "always_ask" }],
    );
  });

  test("is answered by deny rules, by allow rules scoped to it, and by expiry", async (t) => {
    const machine = await Hosted.start(t, { policy: policy(RULES) });
    const session = await machine.watchedSession();
    const denied = session.call("bash", { command: "rm -r build" });
    const allowed = session.call("search", { q: "x" }, { server: "docs" });
    const unscoped = session.call("read", { file_path: "a" });
    const expiring = session.call("web_fetch", { url: "https://example.com" });

    for (const id of [denied, allowed, expiring]) assert.ok((await machine.settled(id)).write_back.wrote_back);
    assert.match(session.verdicts.get(denied).deny_message, /no-rm \(destructive\)/);
    assert.equal(session.verdicts.get(allowed).result, "allow");
    assert.match(session.verdicts.get(expiring).deny_message, /nobody answered.*approval_expired/);
    assert.deepEqual((await machine.json(["queue"])).map((entry) => entry.tool_use_id), [unscoped]);
    assert.equal(session.posted.length, 3);
  });

  test("that is only observed gets nothing but what a person decides", async (t) => {
    const machine = await Hosted.start(t, { policy: policy(RULES) });
    const session = await machine.watchedSession({}, "--observe");
    const ruled = session.call("bash", { command: "rm -r build" });
    const expiring = session.call("web_fetch", { url: "https://example.com" });

    const entry = await machine.pending(ruled);
    assert.equal(Date.parse(entry.expires_at) - Date.parse(entry.created_at), 7 * 86_400_000);
    assert.match((await machine.show(entry.id)).context.verdict.reason, /would deny it, but this connection only observes/);
    const expired = await machine.settled(expiring);
    assert.deepEqual([expired.approval.status, expired.write_back.wrote_back], ["expired", false]);
    await machine.decide("approve", ruled);
    await machine.settled(ruled);
    assert.deepEqual(session.posted.map((event) => event.tool_use_id), [ruled]);
  });

  test("loses and repeats nothing when its stream is cut and the watcher is killed", async (t) => {
    const machine = await Hosted.start(t, { quirks: { repeats: () => true, pageSize: 3 } });
    const session = await machine.watchedSession();
    const first = session.call("bash", { command: "one" });
    const entry = await machine.pending(first);
    session.streams.forEach((stream) => stream.cut());
    const duringGap = session.call("bash", { command: "two" });
    await machine.pending(duringGap);

    await kill(machine.watcher);
    const whileDead = session.call("bash", { command: "three" });
    await machine.decide("approve", first);
    machine.serve();
    assert.equal((await machine.settled(first)).approval.id, entry.id);
    await machine.decide("deny", duringGap);
    await machine.decide("approve", whileDead);
    await Promise.all([machine.settled(duringGap), machine.settled(whileDead)]);

    assert.deepEqual(session.posted.map((event) => event.tool_use_id).sort(), [first, duringGap, whileDead]);
    assert.equal((await machine.json(["log"])).length, 3);
  });

  test("is watched by one process at a time, and the next takes over", async (t) => {
    const machine = await Hosted.start(t);
    const session = await machine.watchedSession();
    const second = machine.serve();
    await until("the second to wait", () => second.output.stderr.includes("Another process is watching"));
    assert.equal(machine.server.count("stream"), 1);

    await kill(machine.watcher);
    const id = session.call("bash", { command: "ls" });
    await machine.decide("approve", id);
    assert.ok((await machine.settled(id)).write_back.wrote_back);
  });

  test("is taken up and let go while the watcher runs, and leaves no dead button", async (t) => {
    const machine = await Hosted.start(t);
    const kept = await machine.watchedSession();
    const dropped = await machine.watchedSession();
    const id = dropped.call("bash", { command: "ls" });
    await machine.pending(id);

    assert.equal((await machine.run(["disconnect", "managed", "--session", dropped.id])).code, 0);
    const { approval, decision } = await machine.settled(id);
    assert.deepEqual([approval.status, decision.reason_code], ["expired", "withdrawn"]);
    await until("the stream to close", () => dropped.streams.size === 0);
    assert.deepEqual([dropped.posted, kept.streams.size, machine.server.count("stream", kept)], [[], 1, 1]);

    await machine.connect("--session", dropped.id);
    const verdict = await until("the withdrawn call's answer", () => dropped.verdicts.get(id));
    assert.match(verdict.deny_message, /withdrawn/);
  });
});
