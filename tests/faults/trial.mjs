// Calls and reviewers that are killed at random, and the account that must balance afterwards.
// `SEED` picks other kills, and `KILLS` says how many each test makes.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

export const SEED = Number(process.env.SEED ?? 1);
export const kills = (usually) => Number(process.env.KILLS ?? usually);

export const POLICY = {
  version: 1,
  default: "ask",
  rules: [
    { id: "free", effect: "allow", tool: "mcp__srv__echo", input: { path: { const: "free" } } },
    { id: "never", effect: "deny", tool: "mcp__srv__echo", input: { path: { const: "never" } } },
  ],
};

export class Trial {
  killed = 0;
  #state = SEED * 7919;
  /** By call id: its path, how often it was let through, and what a reviewer tried and was told. */
  #calls = new Map();

  random() {
    this.#state = (this.#state * 48271) % 2147483647;
    return this.#state / 2147483647;
  }

  pick(choices) {
    return choices[Math.floor(this.random() * choices.length)];
  }

  newCall(path = this.pick(["free", "never", "held", "held", "held"]), id = `call-${this.#calls.size}`) {
    const call = { id, path, releases: 0, tried: new Set(), acknowledged: [] };
    this.#calls.set(call.id, call);
    return call;
  }

  /** Kills the child after up to `ms`, unless it has ended by then. */
  async killWithin(child, ms) {
    await Promise.race([child.done, sleep(this.random() * ms)]);
    child.kill("SIGKILL");
    const ended = await child.done;
    if (ended.code === null) this.killed += 1;
    return ended;
  }

  /** A reviewer's command, which may be killed on its way. */
  async review(machine, call, id, killWithinMs) {
    const [verb, decision] = this.pick([["approve", "allow"], ["deny", "deny"]]);
    call.tried.add(decision);
    const child = machine.start([verb, id]);
    const { code } = await (killWithinMs ? this.killWithin(child, killWithinMs) : child.done);
    if (code === 0) call.acknowledged.push(decision);
  }

  async assertBalanced(machine) {
    const lines = (await machine.json(["log"])).filter((line) => line.reason_code !== "duplicate_call");
    const logged = new Map(lines.map((line) => [line.tool_use_id, line]));
    assert.equal(logged.size, lines.length, "a call was logged as two");
    for (const call of this.#calls.values()) {
      const line = logged.get(call.id);
      const story = JSON.stringify({ ...call, tried: [...call.tried], line });
      assert.ok(call.releases <= 1, `released twice: ${story}`);
      assert.ok(call.acknowledged.length <= 1, `decided twice: ${story}`);
      if (call.acknowledged.length) assert.equal(line?.effect, call.acknowledged[0], `a decision was lost: ${story}`);
      if (call.releases) assert.equal(line?.effect, "allow", `released against the record: ${story}`);
      if (line?.effect === "allow") assert.ok(call.path === "free" || call.tried.has("allow"), `allowed by nobody: ${story}`);
    }
    const reviewed = [...this.#calls.values()].filter((call) => call.acknowledged.length);
    assert.ok(reviewed.length > 0, "no decision came through, so nothing was shown");
    assert.equal((await machine.json(["log", "verify"]))[0].ok, true);
  }
}
