// A workspace of active sessions among many finished ones, on the stand-in server, through `sayso serve`.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

import { Hosted } from "../tests/managed/hosted.mjs";
import { until } from "../tests/support/sayso.mjs";
import { benchmark, median, options, percentile, report } from "./support/measure.mjs";

const BUDGET = 300;
/** How long a cold start is watched at the default budget, unless `--whole` is given. */
const WATCHED_MS = 240_000;

const secondsSince = (start) => (performance.now() - start) / 1000;
const reads = (server) => server.requests.filter((seen) => seen.route !== "send").map((seen) => seen.at);
const health = async (machine) => (await machine.json(["connections"]))[0].health;
const megabytes = (child) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(child.pid)])) / 1024;

/** Half of the active sessions run, and half wait for an answer. Returns once the watcher has started. */
async function workspace(scope, scale, budget) {
  const machine = await Hosted.start(scope, { budget });
  const { server } = machine;
  server.defaultAgent.system = "You ship releases with care. ".repeat(100);
  const active = server.addFinished(5200 * scale).filter((_, index) => index % 26 === 25);
  for (const [index, session] of active.entries()) {
    session.userSays("Ship it");
    for (let turn = 0; turn < 10; turn++) session.call("read", { file_path: `src/${turn}.rs` }, { permission: "allow" });
    if (index % 2) session.call("bash", { command: "make deploy" });
  }
  await machine.connect("--all", "--enforce");
  server.requests.length = 0;
  return { machine, server, active, started: performance.now(), watcher: machine.serve() };
}

/** The time until `sayso show` finds the call, that process included. */
async function timeToQueue(machine, makeCall) {
  const start = performance.now();
  const id = makeCall();
  while ((await machine.run(["show", id])).code !== 0) if (secondsSince(start) > 0.1) await sleep(20);
  return { id, ms: performance.now() - start };
}

async function timeStreamedCalls({ machine, server, active }) {
  const streamed = active.filter((session) => session.streams.size && server.count("history", session)).slice(0, 100);
  const [arrivals, looks, answers] = [[], [], []];
  for (const session of streamed) {
    const { id, ms } = await timeToQueue(machine, () => session.call("bash", { command: "make test" }));
    arrivals.push(ms);
    looks.push((await timeToQueue(machine, () => id)).ms);
    const sent = new Promise((resolve) => server.inject({ route: "send", session, before: () => resolve(Date.now()) }));
    const [sentAt] = await Promise.all([sent, machine.run(["approve", id])]);
    answers.push(sentAt - Date.parse((await machine.show(id)).decision.decided_at));
  }
  report("streamed call to the queue, median", median(arrivals), "ms");
  report("of which the `sayso show` that finds it, median", median(looks), "ms");
  report("streamed call to the queue, 95th percentile", percentile(arrivals, 0.95), "ms", { atMost: 50 });
  report("decision to the server, median", median(answers), "ms");
  report("decision to the server, 95th percentile", percentile(answers, 0.95), "ms", { atMost: 20 });
}

async function timeNewSessions({ machine, server }) {
  const times = [];
  for (let round = 0; round < 10; round++) {
    await sleep(round * 230);
    times.push((await timeToQueue(machine, () => server.addSession().call("bash", { command: "ls" }))).ms / 1000);
  }
  report("new session's first call to the queue during catch-up, slowest of 10", Math.max(...times), "s", { atMost: 5 });
}

function busiestMinute(times) {
  let first = 0;
  return times.reduce((most, at, last) => {
    while (at - times[first] >= 60_000) first++;
    return Math.max(most, last - first + 1);
  }, 0);
}

async function atTheDefaultBudget(scope, scale) {
  const run = await workspace(scope, scale, null);
  const { machine, server, active, started, watcher } = run;
  await until("a first call", async () => (await machine.json(["queue"])).length);
  report("cold start to the first waiting call in the queue", secondsSince(started), "s");
  await timeNewSessions(run);

  const inTime = () => options.whole || performance.now() - started < WATCHED_MS;
  const followed = () => active.filter((session) => session.streams.size).length;
  while (followed() < active.length && inTime()) await sleep(500);
  report(`cold start until ${followed()} of the ${active.length} active sessions stream`, secondsSince(started), "s");

  const [before, measuredFrom] = [(await health(machine)).catch_up, performance.now()];
  let now = before;
  while (now && (inTime() || secondsSince(measuredFrom) < 60)) now = (await sleep(1000), await health(machine)).catch_up;
  if (now) report(`cold start stopped with ${now.done} of ${now.total} sessions looked at, after`, secondsSince(started), "s");
  else report("cold start until every session is looked at", secondsSince(started) / 60, "min");

  await timeStreamedCalls(run);
  report("reads in the busiest minute", busiestMinute(reads(server)), "", { atMost: BUDGET });
  report("watcher's resident memory", megabytes(watcher), "MB", { atMost: 100 });
}

async function withTheBudgetLifted(scope, scale) {
  const run = await workspace(scope, scale, 1_000_000);
  const { machine, server, started, watcher } = run;
  await until("the catch-up", () => sleep(200).then(() => health(machine)).then((it) => it.state === "live" && !it.catch_up), 900_000);
  report("cold start until every session is looked at", secondsSince(started), "s");
  report("reads that it took", reads(server).length, "");
  await timeStreamedCalls(run);
  report("watcher's resident memory, caught up and with every stream open", megabytes(watcher), "MB", { atMost: 100 });
}

for (const scale of options.large ? [1, 10] : [1]) {
  const size = `${(200 * scale).toLocaleString("en")} active hosted sessions among ${(5000 * scale).toLocaleString("en")} finished`;
  await benchmark(`${size}, with the read budget lifted`, (_, scope) => withTheBudgetLifted(scope, scale));
  await benchmark(`${size}, at ${BUDGET} reads a minute`, (_, scope) => atTheDefaultBudget(scope, scale));
}
