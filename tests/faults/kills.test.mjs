import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { HOSTED, Hosted } from "../managed/hosted.mjs";
import { gated, serverScript } from "../mcp/support.mjs";
import { jsonLines, Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { SharedDesk } from "../team/team.mjs";
import { kills, POLICY, SEED, Trial } from "./trial.mjs";

const TOOL = "mcp__srv__echo";
const asking = (call) => ({ input: { id: call.id, name: TOOL, input: { path: call.path } } });

/** How long a whole process takes here, so that kills fall inside one on a machine of any speed. */
async function lifeOfAProcess(machine) {
  await machine.run(["queue"]);
  const started = performance.now();
  await machine.run(["queue"]);
  return performance.now() - started;
}

/** Runs `startWaiter(call)` beside a reviewer until enough of both were killed. */
async function killWaiters(machine, trial, count, startWaiter, lives) {
  const life = await lifeOfAProcess(machine);
  const round = async () => {
    const call = trial.newCall();
    const waiting = startWaiter(call, life * lives);
    await sleep(trial.random() * life * lives * 0.7);
    await trial.review(machine, call, call.id, trial.pick([0, 0, life * 1.5]));
    await waiting;
  };
  const worker = async () => {
    while (trial.killed < count) await round();
  };
  await Promise.all([worker(), worker()]);
  // However the kills fell, one decision goes the whole way.
  const last = trial.newCall("held");
  const waiter = machine.start(["ask"], asking(last));
  await trial.review(machine, last, (await machine.pending(last.id)).id);
  await waiter.done;
  assert.deepEqual(await machine.json(["queue"]), []);
}

test(`killing hooks and reviewers loses no decision and allows nothing (seed ${SEED})`, async (t) => {
  const [machine, trial] = [new Machine(t, POLICY), new Trial()];
  const hook = async (call, ms) => {
    const event = { hook_event_name: "PreToolUse", session_id: "s", cwd: machine.project, tool_use_id: call.id, tool_name: TOOL };
    const child = machine.start(["hook", "claude-code"], { input: { ...event, tool_input: { path: call.path } } });
    const { stdout } = await trial.killWithin(child, ms);
    call.releases += stdout.includes('"permissionDecision":"allow"');
  };
  await killWaiters(machine, trial, kills(100), hook, 6);
  await trial.assertBalanced(machine);
});

test(`a program that asks twice and is killed is let through at most once (seed ${SEED})`, async (t) => {
  const [machine, trial] = [new Machine(t, POLICY), new Trial()];
  const ask = async (call, ms) => {
    const { stdout } = await trial.killWithin(machine.start(["ask"], asking(call)), ms);
    call.releases += stdout.includes('"effect":"allow"');
  };
  const askThrice = (call, ms) => Promise.all([ask(call, ms), ask(call, ms).then(() => ask(call, ms))]);
  await killWaiters(machine, trial, kills(150), askThrice, 8);
  await trial.assertBalanced(machine);
});

test(`a gate that is killed and started again forwards a call at most once (seed ${SEED})`, async (t) => {
  const [machine, trial] = [new Machine(t, POLICY), new Trial()];
  const received = join(machine.root, "received.jsonl");
  const calls = [];
  const gate = async (call, ms) => {
    const args = gated("--", ...serverScript("faulty_server.mjs"), received).slice(1);
    const child = machine.start(args, { keepStdin: true });
    const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    send({ id: 1, method: "ping" });
    await until("the server", () => child.output.stdout);
    const params = { name: "echo", arguments: { path: call.path }, _meta: { "claudecode/toolUseId": call.id } };
    send({ id: 2, method: "tools/call", params });
    const reviewing = sleep(trial.random() * ms).then(() => trial.review(machine, call, call.id));
    await Promise.all([trial.killWithin(child, ms * 1.5), reviewing]);
  };
  const life = await lifeOfAProcess(machine);
  while (trial.killed < kills(40) || !calls.some((call) => call.acknowledged.length)) {
    calls.push(trial.newCall());
    for (let run = 0; run < 2; run++) await gate(calls.at(-1), life * 5);
  }
  const forwarded = existsSync(received) ? jsonLines(readFileSync(received, "utf8")) : [];
  for (const call of calls) {
    call.releases = forwarded.filter((line) => line.params?._meta?.["claudecode/toolUseId"] === call.id).length;
  }
  await trial.assertBalanced(machine);
});

test(`a shared desk that is killed while it decides loses no call and no decision (seed ${SEED})`, async (t) => {
  const [desk, trial] = [await SharedDesk.open(t, { policy: POLICY }), new Trial()];
  const [agent, reviewer] = [await desk.member("runner", "agent"), await desk.member("lead", "reviewer")];
  const life = await lifeOfAProcess(reviewer);
  for (let round = 0; round < kills(6); round++) {
    const call = trial.newCall("held");
    const waiter = agent.start(["ask"], asking(call));
    const { id } = await reviewer.pending(call.id);
    await Promise.all([trial.review(reviewer, call, id), trial.killWithin(desk.server, life * 8)]);
    await desk.serve();
    // The second answer fails if the first was stored, whether or not its reviewer was told.
    await trial.review(desk, call, id);
    call.releases += (await waiter.done).code === 0;
    assert.equal(call.releases === 1, (await desk.show(id)).approval.status === "approved");
  }
  await trial.assertBalanced(desk);
});

test(`a watcher that is killed at any point answers each hosted call as the record says (seed ${SEED})`, async (t) => {
  const rules = POLICY.rules.map((rule) => ({ ...rule, scope: HOSTED }));
  const [machine, trial] = [await Hosted.start(t, { policy: { ...POLICY, rules } }), new Trial()];
  const sessions = Array.from({ length: 4 }, () => machine.server.addSession({ asyncTools: true }));
  await machine.connect(...sessions.flatMap(({ id }) => ["--session", id]));
  const calls = new Map();
  const raise = () => {
    const [session, path] = [trial.pick(sessions), trial.pick(["free", "never", "held"])];
    const id = session.call("echo", { path }, { server: "srv" });
    calls.set(id, Object.assign(trial.newCall(path, id), { session }));
  };
  const reviewAll = async () => {
    for (const entry of await machine.json(["queue"])) await trial.review(machine, calls.get(entry.tool_use_id), entry.id);
  };
  const isAnswered = () => [...calls.values()].every(({ id, session }) => session.verdicts.has(id));
  /** A watcher that is left to finish, and how long that took. */
  const finish = async () => {
    const [started, watcher] = [performance.now(), machine.serve()];
    await until("every verdict", () => reviewAll().then(isAnswered));
    return { watcher, took: performance.now() - started };
  };
  raise();
  const { watcher, took } = await finish();
  await trial.killWithin(watcher, 0);
  while (trial.killed < kills(20)) {
    raise();
    await Promise.all([trial.killWithin(machine.serve(), took * 1.5), sleep(trial.random() * took).then(reviewAll)]);
  }
  await finish();
  for (const call of calls.values()) {
    const { result } = call.session.verdicts.get(call.id);
    const posted = call.session.posted.filter((event) => event.tool_use_id === call.id);
    assert.deepEqual(new Set(posted.map((event) => event.result)), new Set([result]));
    assert.equal(result, { free: "allow", never: "deny" }[call.path] ?? call.acknowledged[0]);
    Object.assign(call, { releases: Number(result === "allow"), session: undefined });
  }
  await trial.assertBalanced(machine);
});

const open = useDesktop();

test(`an app that is killed while it approves leaves each call approved or waiting (seed ${SEED})`, async (t) => {
  const [machine, trial] = [new Machine(t, POLICY), new Trial()];
  const window = await open(machine);
  for (let round = 0; round < kills(3); round++) {
    const call = trial.newCall(`held-${round}`);
    const waiter = machine.start(["ask"], asking(call));
    await window.select(call.path);
    await window.armed();
    call.tried.add("allow");
    const clicking = window.button("Approve").catch(() => {});
    await sleep(trial.random() * 150);
    await window.kill();
    await clicking;
    // This fails if the window's approval was first.
    const { code } = await machine.run(["deny", call.id]);
    call.acknowledged.push(code === 0 ? "deny" : "allow");
    assert.equal((await waiter.done).code, code === 0 ? 2 : 0);
    await window.start();
  }
  await trial.assertBalanced(machine);
});
