// The desk through the command line: an answer's way to its agent, many agents at once, and a long history.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { join } from "node:path";
import { Machine, SAYSO } from "../tests/support/sayso.mjs";
import { openApp } from "./support/app.mjs";
import { fill } from "./support/fill.mjs";
import { hookContender, hookInputs, race, usePolicyOfRules } from "./support/hook.mjs";
import { benchmark, median, options, percentile, report } from "./support/measure.mjs";

const AGENTS = 32;
const HISTORY = 1_000_000;

await benchmark("sayso ask", async (machine) => {
  machine.setPolicy({ version: 1, default: "ask", rules: [{ id: "notes", effect: "allow", tool: "note" }] });
  const contender = { name: "sayso ask", argv: [SAYSO, "ask"], env: machine.env };
  for (const [size, bytes, rounds] of [["100 bytes", 100, 300], ["1 MB", 1e6, 30], ["15 MB", 15e6, 5]]) {
    const input = JSON.stringify({ id: "<N>", name: "note", input: { text: "a line of text\n".repeat(bytes / 16) } });
    const [{ times }] = await race(machine, [contender], [input], rounds);
    report(`A call of ${size} that a rule decides, median`, median(times), "ms");
  }

  const delays = [];
  for (let n = 0; n < 100; n++) {
    const waiter = machine.start(["ask"], { input: { id: `held-${n}`, name: "pay", input: {} } });
    const { id } = await machine.pending(`held-${n}`);
    const started = performance.now();
    machine.start(["approve", id]);
    await once(waiter.stdout, "data");
    delays.push(performance.now() - started);
  }
  report("From starting `sayso approve` to the agent, 95th percentile", percentile(delays, 0.95), "ms", { atMost: 20 });
});

await benchmark(`${AGENTS} agents calling at once`, async (machine) => {
  await usePolicyOfRules(machine);
  const inputs = hookInputs(machine);
  const agent = (n) => race(machine, [hookContender(machine)], inputs.map((input) => input.replace("<N>", `${n}-<N>`)), 200);
  const times = (await Promise.all(Array.from({ length: AGENTS }, (_, n) => agent(n)))).flatMap(([{ times }]) => times);
  const logged = (await machine.json(["log"])).length;
  assert.ok(logged > 0);
  // Each agent also makes ten calls to warm up.
  report("Calls that were not logged, as on a locked store", AGENTS * 210 - logged, "calls", { atMost: 0 });
  report("A hook call, median", median(times), "ms");
  report("A hook call, 99th percentile", percentile(times, 0.99), "ms");
});

for (const calls of options.large ? [HISTORY, 10 * HISTORY] : [HISTORY]) {
  await benchmark(`${calls.toLocaleString("en")} calls in the log`, async (old, scope) => {
    const fresh = new Machine(scope);
    for (const machine of [old, fresh]) await usePolicyOfRules(machine);
    const { input_bytes } = fill(old, calls);
    execFileSync("sync");
    const store = statSync(join(old.saysoHome, "sayso.db")).size;
    report("The store", store / 1e6, "MB", { atMost: (2 * input_bytes + 300 * calls) / 1e6 });

    for (const machine of [old, fresh]) await openApp(machine);
    const [long, short] = await race(old, [hookContender(old), hookContender(fresh)], hookInputs(old), 1000);
    report("A hook call with the app open, against an empty log", median(long.times) / median(short.times), "times", { atMost: 1.1 });
    for (const args of [["queue"], ["log", "-n", "100"], ["log", "--search", "nowhere-to-be-found"], ["log", "verify"]]) {
      const started = performance.now();
      await old.json(args);
      report(`sayso ${args.join(" ")}`, performance.now() - started, "ms");
    }
  });
}
