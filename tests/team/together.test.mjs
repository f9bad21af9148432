// A server, a requester and two reviewers, each with a home of its own.
import assert from "node:assert/strict";
import test from "node:test";
import { SAYSO, until } from "../support/sayso.mjs";
import { Member, SharedDesk, teamPolicy } from "./team.mjs";

async function team(t, requesterRole = "agent") {
  const desk = await SharedDesk.open(t);
  const [dev, ann, bob] = await Promise.all([desk.member("dev", requesterRole), desk.member("ann", "reviewer"), desk.member("bob", "reviewer")]);
  return { desk, dev, ann, bob };
}

test("a quorum takes two people, of whom neither is the requester", async (t) => {
  const { desk, dev, ann, bob } = await team(t, "reviewer");
  const annsOther = await desk.member("ANN", "reviewer");
  const call = dev.ask("q1", "deploy production");
  const { id, matched_rule, input } = await ann.pending("q1");
  assert.deepEqual([matched_rule, input], ["deploy", { command: "deploy production" }]);
  assert.deepEqual((await ann.show(id)).context.requester, { member: "dev", machine: "dev-laptop" });

  await dev.fails(["approve", id], /requested by you/);
  await ann.ok("approve", id);
  await ann.fails(["approve", id], /your approval already/);
  await annsOther.fails(["approve", id], /your approval already/);
  assert.match(await bob.ok("queue"), /\[dev on dev-laptop\] +\[1 of 2 approvals: user:ann\]/);
  assert.equal(call.exitCode, null);

  await bob.ok("approve", id);
  assert.equal((await call.answer).effect, "allow");
  for (const machine of [desk, dev, ann]) {
    const { decision, context } = await until("the delivery", async () => {
      const shown = await machine.show(id);
      return shown.write_back.wrote_back && shown;
    });
    assert.deepEqual([decision.actor, context.channel, context.approved_by], ["user:bob", "cli", ["user:ann", "user:bob"]]);
    await machine.ok("log", "verify");
  }
  assert.equal((await dev.ask("q1", "deploy production").answer).reason_code, "duplicate_call");
});

test("one denial is final, and its note stays with the reviewers", async (t) => {
  const { dev, ann, bob } = await team(t);
  const call = dev.ask("d1", "deploy production");
  const { id } = await ann.pending("d1");
  await dev.fails(["approve", id], /role agent/);
  await ann.ok("approve", id);
  await bob.ok("deny", id, "-m", "Not on a Friday.", "--note", "private");
  assert.match((await call.answer).message, /held by rule deploy.*Not on a Friday/);
  assert.equal((await ann.show(id)).decision.note, "private");
  assert.equal((await dev.show(id)).decision.note, undefined);
});

test("of two racing reviewers one wins, and the other is told who", async (t) => {
  const { desk, dev, ann, bob } = await team(t);
  for (let round = 0; round < 6; round++) {
    const call = dev.ask(`r${round}`, "git push origin");
    const [{ id }] = await Promise.all([ann.pending(`r${round}`), bob.pending(`r${round}`)]);
    const [approval, denial] = await Promise.all([ann.run(["approve", id]), bob.run(["deny", id])]);
    assert.deepEqual([approval.code, denial.code].sort(), [0, 1]);
    const [winner, effect, loser] = approval.code === 0 ? ["user:ann", "allow", denial] : ["user:bob", "deny", approval];
    assert.match(loser.stderr, new RegExp(`already \\w+ by ${winner}`));
    assert.equal((await call.answer).effect, effect);
    for (const machine of [desk, dev, ann, bob]) assert.equal((await machine.show(id)).decision.actor, winner);
  }
});

test("revocation ends tokens, open streams, earlier approvals and waiting calls", async (t) => {
  const { desk, dev, ann, bob } = await team(t);
  const stream = await desk.events(ann.token);
  const call = dev.ask("v1", "deploy production");
  const { id } = await ann.pending("v1");
  await ann.ok("approve", id);

  await desk.ok("team", "revoke", "ann");
  dev.ask("v2", "git push origin");
  await bob.pending("v2");
  await until("the stream's end", () => stream.ended);
  assert.deepEqual([...new Set(stream.calls.map((seen) => seen.tool_use_id))], ["v1"]);
  assert.equal((await ann.run(["deny", id])).code, 1);
  assert.deepEqual(await ann.json(["queue"]), []);
  await bob.ok("approve", id);
  const { approval, context } = await bob.show(id);
  assert.deepEqual([approval.status, context.approved_by], ["pending", ["user:bob"]]);

  await desk.ok("team", "revoke", "dev");
  assert.equal((await call.answer).effect, "deny");
  assert.deepEqual(await bob.json(["queue"]), []);
  assert.match((await dev.run(["doctor"])).stdout, /fault +Team: .*revoked/);
  assert.equal((await dev.ask("v3", "wipe all").answer).rule_id, "wipe");
  assert.equal((await dev.ask("v4", "git push origin").answer).effect, "deny");
});

test("a server that is killed while calls wait loses no call, approval or log row", async (t) => {
  const { desk, dev, ann, bob } = await team(t);
  const [half, hook, given] = [dev.ask("half", "deploy a"), dev.hook("hook", "git push origin"), dev.ask("given-up", "git push x")];
  const [{ id }] = await Promise.all(["half", "hook", "given-up"].map((call) => ann.pending(call)));
  await ann.ok("approve", id);
  await desk.kill();

  const late = dev.ask("late", "git push late");
  await dev.fails(["approve", (await dev.pending("late")).id], /cannot be reached/);
  await bob.fails(["approve", id], /cannot be reached/);
  given.kill("SIGKILL");
  const offline = Array.from({ length: 12 }, (_, n) => [`offline-${n}`, n % 2 ? "allow" : "deny"]);
  for (const [call, effect] of offline) assert.equal((await dev.ask(call, effect === "allow" ? "ls a" : "wipe a").answer).effect, effect);

  const restarted = Date.now();
  await desk.serve();
  await bob.ok("approve", id);
  await bob.ok("approve", (await bob.pending("hook")).id);
  await ann.ok("deny", (await ann.pending("late")).id);
  assert.deepEqual([(await half.answer).effect, (await late.answer).effect], ["allow", "deny"]);
  assert.equal(JSON.parse((await hook.done).stdout).hookSpecificOutput.permissionDecision, "allow");

  await dev.ok("team", "sync");
  const log = await desk.json(["log"]);
  const expected = [...offline, ["half", "allow"], ["hook", "allow"], ["late", "deny"], ["given-up", "deny"]];
  assert.deepEqual(log.map((row) => [row.tool_use_id, row.effect]).sort(), expected.sort());
  assert.equal(log.find((row) => row.tool_use_id === "given-up").reason_code, "withdrawn");
  assert.ok(log.every((row) => Date.parse(row.at) <= restarted && row.policy_hash && row.requester.member === "dev"));
  await desk.ok("log", "verify");
});

test("while the server is away a held call expires, and the server learns of it later", async (t) => {
  const desk = await SharedDesk.open(t, { policy: { ...teamPolicy(), expires_in: "1s" } });
  const dev = await desk.member("dev", "agent");
  await desk.kill();
  assert.equal((await dev.ask("e1", "git push origin").answer).reason_code, "approval_expired");
  await desk.serve();
  const [row] = await until("the row", async () => (await desk.json(["log"])).length > 0 && desk.json(["log"]));
  assert.deepEqual([row.status, row.reason_code], ["expired", "approval_expired"]);
});

test("neither the terminal nor the agent itself answers a team's call", async (t) => {
  const { desk, dev, ann } = await team(t);
  for (const [machine, command] of [[dev, "git push origin"], [ann, "deploy production"]]) {
    const hook = machine.hook(command, command, { CLAUDE_CODE_SESSION_ATTENDED: "1" });
    await desk.ok("deny", (await desk.pending(command)).id);
    assert.equal((await hook.done).code, 2);
  }

  // This shell stands in for Ann's agent: it asks, and then uses her token.
  const event = JSON.stringify({ hook_event_name: "PreToolUse", session_id: "s2", tool_name: "Bash", tool_input: { command: "git push x" }, tool_use_id: "own" });
  const script = `echo "$1" | CLAUDE_PID=$$ "$0" hook claude-code & read id; "$0" approve $id; "$0" team sign-in; echo tried >&2; wait`;
  const agent = ann.spawn("sh", ["-c", script, SAYSO, event], { keepStdin: true });
  const { id } = await desk.pending("own");
  agent.stdin.end(`${id}\n`);
  await until("both attempts", () => agent.output.stderr.includes("tried"));
  assert.equal(agent.output.stderr.match(/started by the agent that is asking/g).length, 2);
  await ann.ok("approve", id);
  assert.match((await agent.done).stdout, /"allow"/);
});

test("on a desk that is not shared, one person never meets a quorum", async (t) => {
  const rule = (id, reviewers) => ({ id, effect: "ask", tool: "Bash", input: { command: { const: id } }, reviewers });
  const alone = new Member(t, teamPolicy([rule("two", { count: 2 }), rule("other", { count: 1, not_requester: true })]));
  for (const id of ["two", "other"]) alone.ask(id, id);
  const [two, other] = [await alone.pending("two"), await alone.pending("other")];
  await alone.ok("approve", two.id);
  await alone.fails(["approve", two.id], /your approval already/);
  await alone.fails(["approve", other.id], /requested by you/);
  assert.equal((await alone.json(["queue"])).length, 2);
});
