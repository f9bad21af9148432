// What the shared desk believes of a member's calls, and what it records.
import assert from "node:assert/strict";
import test from "node:test";
import { heldCall, Member, SharedDesk, teamPolicy } from "./team.mjs";

async function withKey(t, options) {
  const desk = await SharedDesk.open(t, options);
  return { desk, key: await desk.key("dev", "agent") };
}

const minutesAgo = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
const withEntry = (call, fields) => ({ ...call, entry: { ...call.entry, ...fields } });

test("an approval is not handed to another call that is sent under the same names", async (t) => {
  const { desk, key } = await withKey(t);
  const call = heldCall("git push origin");
  await desk.ok("approve", await desk.hold(key, call));
  const others = [{ ...call, input: { command: "git push --force" } }, { ...call, tool_name: "PowerShell" }, withEntry(call, { id: heldCall().entry.id })];
  for (const other of others) {
    const { calls, refused } = await desk.send(key, other);
    assert.deepEqual([calls, refused.length], [[], 1]);
  }
  assert.equal((await desk.send(key, call)).calls[0].entry.ending.status, "approved");

  const { entry, ...logged } = heldCall("deploy production");
  await desk.send(key, logged);
  assert.equal((await desk.send(key, { ...logged, entry, input: { command: "ls" } })).refused.length, 1);
});

test("an id that two runners gave their calls decides neither", async (t) => {
  const { desk, key } = await withKey(t);
  for (const command of ["git push a", "git push b"]) await desk.hold(key, { ...heldCall(command), tool_use_id: "same" });
  await desk.fails(["approve", "same"], /give the approval id/);
  assert.equal((await desk.json(["queue"])).length, 2);
});

test("a machine names nobody but its own member as having answered first", async (t) => {
  const { desk, key } = await withKey(t);
  for (const status of ["approved", "denied"]) {
    const call = heldCall();
    await desk.ok("approve", await desk.hold(key, call));
    const ending = { status, actor: "user:lead", channel: "terminal", decided_at: call.at };
    await desk.send(key, { ...withEntry(call, { ending }), delivery: { state: "superseded", actor: "user:lead", effect: "allow" } });
    assert.equal((await desk.show(call.entry.id)).context.delivery.actor, "user:dev");
  }
});

test("an ending that is reported late keeps its time", async (t) => {
  const { desk, key } = await withKey(t);
  for (const status of ["approved", "expired"]) {
    const [at, decided_at] = [minutesAgo(90), minutesAgo(80)];
    const ending = { status, actor: "user:dev", channel: "terminal", decided_at };
    const id = await desk.hold(key, withEntry({ ...heldCall("make"), at, session: { source: "claude-code", id: "s" } }, { created_at: at, ending }));
    const { approval, decision } = await desk.show(id);
    assert.deepEqual([approval.status, Date.parse(decision.decided_at)], [status, Date.parse(decided_at)]);
  }
  await desk.ok("log", "verify");
});

test("a subagent's call is judged again by the rules for that subagent", async (t) => {
  const rule = { id: "no-shell", effect: "deny", tool: "Bash", scope: { agent: "Explore" } };
  const { desk, key } = await withKey(t, { policy: teamPolicy([rule]) });
  const call = { ...heldCall(), session: { source: "claude-code", id: "s" }, context: { subagent: { id: "a1", name: "Explore" } } };
  assert.equal((await desk.send(key, call)).calls[0].entry.ending?.status, "denied");
});

test("the furthest deadline leaves the queue and the roster readable", async (t) => {
  const { desk, key } = await withKey(t);
  const id = await desk.hold(key, withEntry(heldCall(), { expires_at: "9999-12-30T21:59:00Z" }));
  const token = await desk.ok("team", "key", "ann", "--role", "reviewer", "--expires-in", "99999999h");
  assert.equal((await desk.http("POST", `/v1/calls/${id}/extension`, { token })).status, 200);
  assert.equal((await desk.json(["queue"])).length, 1);
  assert.equal((await desk.json(["team", "members"])).length, 2);
});

test("whoever reads a runner's key cannot release its calls by reporting an answer in the terminal", async (t) => {
  const { desk, key } = await withKey(t);
  const runner = new Member(t, teamPolicy([{ id: "own", effect: "ask", tool: "Bash", input: { command: { const: "make hooked" } } }]));
  runner.env.SAYSO_TEAM_KEY = key;
  const [asked, hooked] = [runner.ask("asked", "make asked"), runner.hook("hooked", "make hooked")];
  await Promise.all([desk.pending("asked"), desk.pending("hooked")]);
  for (const call of (await desk.http("GET", "/v1/calls", { token: key })).body) {
    const ending = { status: "approved", actor: "user:dev", channel: "terminal", decided_at: call.as_of };
    await desk.send(key, { ...withEntry(call, { ending }), session: { ...call.session, id: call.session.id.replace("dev/", "") } });
  }
  assert.deepEqual([(await asked.done).code, (await hooked.done).code], [2, 2]);
  for (const [machine, id] of [[desk, "asked"], [runner, "hooked"]]) assert.equal((await machine.show(id)).approval.status, "expired");
});
