// 2,000 calls through random faults and kills of the watcher. `SEED` picks other faults.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { agent } from "../support/managed-server.mjs";
import { until } from "../support/sayso.mjs";
import { HOSTED, Hosted, kill, policy } from "./hosted.mjs";

const SEED = Number(process.env.SEED ?? 1);
const [SESSIONS, CALLS, CALLS_PER_KILL] = [40, 2000, 200];
const RULES = [
  { id: "safe", effect: "allow", tool: ["Bash", "mcp__ci__run", "deploy"], input: { note: { const: "safe é" } }, scope: HOSTED },
  { id: "unsafe", effect: "deny", tool: "*", input: { note: { const: "unsafe é" } } },
];

/** A linear congruential generator, since `Math.random` takes no seed. */
function generator(seed) {
  let state = Math.imul(seed, 2654435761);
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  return { next, chance: (odds) => next() < odds, pick: (items) => items[Math.floor(next() * items.length)] };
}

function plan(random) {
  return Array.from({ length: CALLS }, () => ({
    session: Math.floor(random.next() * SESSIONS),
    kind: random.pick([["bash", {}], ["run", { server: "ci" }], ["deploy", { kind: "custom" }]]),
    fromThread: random.chance(0.15),
    permission: random.chance(0.8) ? "ask" : random.pick(["allow", "deny", "new", null]),
    note: random.pick(["safe é", "unsafe é", "unclear é"]),
    reviewer: random.pick(["allow", "deny"]),
  }));
}

function injectFaults(server, random) {
  Object.assign(server.quirks, {
    heartbeatMs: 200,
    splitsUtf8: true,
    pageSize: 25,
    repeats: () => random.chance(0.1),
    lateMs: () => (random.chance(0.1) ? random.next() * 600 : 0),
  });
  const anywhere = [
    { status: 404 },
    { status: 500 },
    { status: 529 },
    { status: 502, html: true },
    { status: 200, html: true },
    { status: 429, headers: { "retry-after-ms": "20" } },
  ];
  const lastWas404 = new Set();
  server.chaos = ({ route, session }) => {
    server.quirks.lateConfirmation = random.pick(["refused", "stored", "dropped"]);
    if (random.chance(0.001)) return { status: 401 };
    const kinds = route === "send" ? [...anywhere, { ignore: true }, { loseReply: true }, { loseReply: true }] : anywhere;
    const fault = random.chance(0.08) ? random.pick(kinds) : undefined;
    if (route !== "session") return fault;
    // A session that the API twice says does not exist, does not.
    if (fault?.status === 404 && lastWas404.has(session)) return undefined;
    lastWas404[fault?.status === 404 ? "add" : "delete"](session);
    return fault;
  };
}

test(`every waiting call ends with one verdict, and no other call gets any (seed ${SEED})`, { timeout: 900_000 }, async (t) => {
  const machine = await Hosted.start(t, { policy: policy(RULES), budget: 60_000 });
  const { server } = machine;
  const random = generator(SEED);
  const calls = plan(random);
  const sessions = Array.from({ length: SESSIONS }, (_, index) => server.addSession({ asyncTools: index % 4 === 0 }));
  const threads = sessions.map((session) => session.addThread(agent({ name: "Helper" })));
  await machine.connect("--all", "--enforce");
  injectFaults(server, random);

  const byId = new Map();
  const asking = calls.filter((call) => call.permission === "ask");
  const unanswered = () => asking.filter((call) => !sessions[call.session].verdicts.has(call.id));
  const reviewing = until(
    "every verdict",
    async () => {
      for (const { id, tool_use_id } of await machine.json(["queue"])) {
        const decided = await machine.run(byId.get(tool_use_id).reviewer === "allow" ? ["approve", id] : ["deny", id, "-m", tool_use_id]);
        assert.equal(decided.code, 0, decided.stderr);
      }
      await sleep(100);
      return unanswered().length === 0;
    },
    400_000,
  );

  let watcher = machine.serve();
  let kills = 0;
  const replaceWatcher = async () => {
    const doomed = watcher;
    watcher = machine.serve();
    kills += 1;
    await kill(doomed);
  };
  for (const [index, call] of calls.entries()) {
    const session = sessions[call.session];
    const [name, options] = call.kind;
    const thread = call.fromThread && call.permission === "ask" ? threads[call.session] : undefined;
    call.id = session.call(name, { command: `job ${index}`, note: call.note }, { ...options, thread, permission: call.permission });
    byId.set(call.id, call);
    if (random.chance(0.05)) session.emit({ type: "span.unheard_of" });
    if (random.chance(0.04)) session.streams.forEach((stream) => stream.cut());
    if (random.chance(0.01)) session.streams.forEach((stream) => (stream.stalled = true));
    if (index % CALLS_PER_KILL === CALLS_PER_KILL / 2) {
      // Each watcher gets to do some work, however slow the machine, and dies in the middle of a send.
      await until("the watcher to answer", () => unanswered().filter((it) => it.id).length < CALLS_PER_KILL, 200_000);
      server.inject({ route: "send", ignore: random.chance(0.5), before: () => void replaceWatcher() });
    }
    await Promise.race([sleep(random.next() * 12), reviewing]);
  }
  await reviewing;

  // An allow goes to a person if the faults keep its subagent's thread from being read in time.
  const fellToAPerson = (line) => line.reason_code === "subagent_unknown";
  const expected = (call, line) => (!fellToAPerson(line) && { "safe é": "allow", "unsafe é": "deny" }[call.note]) || call.reviewer;
  const log = await until("every outcome in the record", async () => {
    await sleep(500);
    const lines = await machine.json(["log", "--limit", String(2 * CALLS)]);
    return lines.length >= CALLS && lines.every((line) => line.actor === "platform" || (line.delivery && line.delivery.state !== "sent")) && lines;
  }, 200_000);
  assert.deepEqual(log.map((line) => line.tool_use_id).sort(), [...byId.keys()].sort());
  for (const line of log) {
    const call = byId.get(line.tool_use_id);
    const session = sessions[call.session];
    const posted = session.posted.filter((event) => event.tool_use_id === call.id);
    if (call.permission !== "ask") {
      assert.deepEqual([posted, line.actor], [[], "platform"]);
      continue;
    }
    assert.equal(session.verdicts.get(call.id).result, expected(call, line), JSON.stringify(line));
    assert.deepEqual([line.effect, line.delivery], [expected(call, line), { state: "delivered" }], JSON.stringify(line));
    for (const event of posted) assert.deepEqual(event, posted[0]);
  }
  // The API has no idempotency key, so a send that neither its reply nor the history shows must be repeated.
  const repeats = sessions.flatMap((session) => session.posted).length - asking.length;
  assert.ok(repeats <= kills, `${repeats} confirmations were repeated`);
  assert.ok(log.filter(fellToAPerson).length < asking.length / 50);
  assert.equal(kills, CALLS / CALLS_PER_KILL);
  assert.equal((await machine.run(["log", "verify"])).code, 0);
  t.diagnostic(`${asking.length} verdicts, ${log.filter(fellToAPerson).length} for want of a thread, ${repeats} repeated, ${kills} kills, ${server.requests.length} requests`);
});
