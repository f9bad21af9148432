// A shared desk under load, through its HTTP API on loopback. The load generator shares the machine with it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../tests/support/sayso.mjs";
import { heldCall, SharedDesk } from "../tests/team/team.mjs";
import { benchmark, median, options, percentile, report } from "./support/measure.mjs";

const AGENTS = options.large ? 10_000 : 1000;
const REVIEWERS = 50;
const RATE = 200;
const SECONDS = 10;
const SATURATION_SECONDS = 5;
const SATURATING_CALLS = 64;

/** Reads an entry's id without parsing the event, or the generator would measure itself. */
const idIn = (event) => event.substr(event.indexOf('"id":"apr_') + 6, 20);
const isPending = (event) => event.includes('"ending":null');

/** Each agent has a token, an open stream and a call that waits throughout. Each reviewer has a token and a stream. */
async function populate(desk) {
  const admin = await desk.key("admin", "admin");
  const key = async (name, role) => (await desk.http("POST", "/v1/ops/team_invite", { token: admin, body: { name, role, is_key: true } })).body.invite;
  const [agents, reviewers, flights] = [[], [], new Map()];
  for (let n = 0; n < AGENTS; n++) agents.push(await key(`agent-${n}`, "agent"));
  for (const token of agents) {
    await desk.events(token, { onCall: (event) => isPending(event) || flights.get(idIn(event))?.answered() });
    await desk.hold(token);
  }
  for (let n = 0; n < REVIEWERS; n++) {
    reviewers.push(await key(`reviewer-${n}`, "reviewer"));
    await desk.events(reviewers[n], { onCall: (event) => isPending(event) && flights.get(idIn(event))?.seen(n) });
  }
  let count = 0;

  /** One call, from its sending until all reviewers have it, and from its decision until its agent has that. */
  return async function oneCall(due = performance.now()) {
    const [n, call, flight, seenBy] = [count++, heldCall(`git push origin topic-${count}`), {}, new Set()];
    const seen = new Promise((resolve) => (flight.seen = (reviewer) => seenBy.add(reviewer).size === REVIEWERS && resolve(performance.now())));
    const answered = new Promise((resolve) => (flight.answered = () => resolve(performance.now())));
    flights.set(call.entry.id, flight);
    const [, seenAt] = await Promise.all([desk.hold(agents[n % AGENTS], call), seen]);
    const decidedAt = performance.now();
    const decision = desk.http("POST", `/v1/calls/${call.entry.id}/decision`, { token: reviewers[n % REVIEWERS], body: { outcome: "allow" } });
    const [{ status }, answeredAt] = await Promise.all([decision, answered]);
    assert.equal(status, 200);
    flights.delete(call.entry.id);
    return { toReviewers: seenAt - due, toAgent: answeredAt - decidedAt };
  };
}

/** Starts calls on a fixed schedule and times them from it, so that a stall counts against every call that it delays. */
async function atRate(oneCall, seconds) {
  const [start, calls] = [performance.now(), []];
  for (let n = 0; n < RATE * seconds; n++) {
    const due = start + (n * 1000) / RATE;
    if (due > performance.now()) await sleep(due - performance.now());
    calls.push(oneCall(Math.min(due, performance.now())));
  }
  return Promise.all(calls);
}

const proc = (desk, file) => readFileSync(`/proc/${desk.server.pid}/${file}`, "utf8");
const cpuSeconds = (desk) => proc(desk, "stat").split(" ").slice(13, 15).reduce((sum, ticks) => sum + ticks / 100, 0);

await benchmark(`A shared desk with ${AGENTS} waiting agents and ${REVIEWERS} reviewers, at ${RATE} calls a second`, async (_, scope) => {
  const desk = await SharedDesk.open(scope);
  const oneCall = await populate(desk);
  await atRate(oneCall, 2);
  const times = await atRate(oneCall, SECONDS);
  for (const [leg, what] of [["toReviewers", "A call reaches the last reviewer"], ["toAgent", "A decision reaches its agent"]]) {
    const samples = times.map((time) => time[leg]);
    report(`${what}, median`, median(samples), "ms");
    report(`${what}, 99th percentile`, percentile(samples, 0.99), "ms", { atMost: 50 });
  }

  const [start, cpuBefore] = [performance.now(), cpuSeconds(desk)];
  let done = 0;
  const keepCalling = async () => {
    for (; performance.now() - start < SATURATION_SECONDS * 1000; done++) await oneCall();
  };
  await Promise.all(Array.from({ length: SATURATING_CALLS }, keepCalling));
  const seconds = (performance.now() - start) / 1000;
  report(`Saturation, with ${SATURATING_CALLS} calls always under way`, done / seconds, "/s", { atLeast: RATE });
  report("Cores that the server used for that", (cpuSeconds(desk) - cpuBefore) / seconds, "");
  report("The server's peak memory", proc(desk, "status").match(/VmHWM:\s+(\d+)/)[1] / 1024, "MB", { atMost: 200 });
});

await benchmark("One joined machine, from process to process, median", async (_, scope) => {
  const desk = await SharedDesk.open(scope);
  const [dev, token] = [await desk.member("dev", "agent"), await desk.key("ann", "reviewer")];
  let tell;
  await desk.events(token, { onCall: (event) => isPending(event) && tell(idIn(event)) });
  await until("the courier", async () => (await desk.http("GET", "/metrics", { token })).body.includes('role="agent"} 1'));
  const [up, down] = [[], []];
  for (let n = 0; n < 50; n++) {
    const [seen, asked] = [new Promise((resolve) => (tell = resolve)), performance.now()];
    const call = dev.ask(`call-${n}`, "git push origin");
    const [id, decided] = [await seen, performance.now()];
    await desk.http("POST", `/v1/calls/${id}/decision`, { token, body: { outcome: "allow" } });
    assert.equal((await call.answer).effect, "allow");
    up.push(decided - asked);
    down.push(performance.now() - decided);
  }
  report("From the start of `sayso ask` to the reviewer", median(up), "ms", { atMost: 50 });
  report("From the decision to its exit", median(down), "ms", { atMost: 50 });
});
