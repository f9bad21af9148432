// Faults of the machine: its disk, its clock, and files that change under a reader.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate as breathe } from "node:timers/promises";
import { jsonLines, Machine, SAYSO } from "../support/sayso.mjs";

const POLICY = {
  version: 1,
  default: "ask",
  rules: [
    { id: "lookups", effect: "allow", tool: "lookup" },
    { id: "no-wipe", effect: "deny", tool: "wipe" },
    { id: "soon", effect: "ask", tool: "soon", expires_in: "3s" },
  ],
};
const call = (id, name, more) => ({ input: { id, name, input: {} }, ...more });
const mounting = { skip: spawnSync("unshare", ["-rm", "true"]).status !== 0 && "needs a mount namespace" };
const inOwnMounts = (machine, script, options) => machine.spawn("unshare", ["-rm", "sh", "-c", script, SAYSO], options).done;

/** The environment of a process whose wall clock can be moved, and the way to move it. */
function movableClock(machine) {
  const file = join(machine.root, "clock");
  const move = (offset) => {
    writeFileSync(`${file}.new`, offset);
    renameSync(`${file}.new`, file);
  };
  move("+0");
  const library = execFileSync("dpkg", ["-L", "libfaketime"], { encoding: "utf8" }).match(/.*libfaketime\.so\.1$/m)[0];
  return { move, env: { LD_PRELOAD: library, FAKETIME_TIMESTAMP_FILE: file, FAKETIME_NO_CACHE: "1", FAKETIME_DONT_FAKE_MONOTONIC: "1" } };
}

async function assertExpired(waiter) {
  const { code, stdout } = await waiter.done;
  assert.deepEqual([code, JSON.parse(stdout).reason_code], [2, "approval_expired"]);
}

test("a read-only folder allows nothing", mounting, async (t) => {
  const machine = new Machine(t, POLICY);
  const readOnly = 'mount --bind "$SAYSO_HOME" "$SAYSO_HOME" && mount -o remount,ro,bind "$SAYSO_HOME" && exec "$0" ask';
  for (const when of ["before the store exists", "once it exists"]) {
    const { code, stdout, stderr } = await inOwnMounts(machine, readOnly, call("a", "lookup"));
    assert.deepEqual([code, stdout], [1, ""], when);
    assert.match(stderr, /read-only/i, when);
    await machine.json(["queue"]);
  }
});

test("on a full disk an approval fails and the call still waits", mounting, async (t) => {
  const machine = new Machine(t);
  const script = `mount -t tmpfs -o size=2m none "$SAYSO_HOME"
    echo '{"id":"a","name":"pay","input":{}}' | "$0" ask > answer &
    until "$0" queue --json | grep -q pay; do sleep 0.05; done
    cat /dev/zero > "$SAYSO_HOME/filler" 2>/dev/null
    "$0" approve a && exit 9
    rm "$SAYSO_HOME/filler"
    "$0" deny a && wait; cat answer; "$0" log verify --json`;
  const { stdout, stderr } = await inOwnMounts(machine, script);
  assert.match(stderr, /disk is full/);
  const [answer, verification] = jsonLines(stdout);
  assert.deepEqual([answer.effect, verification.ok], ["deny", true]);
});

test("a store that is damaged inside allows nothing and is not overwritten", async (t) => {
  const machine = new Machine(t, POLICY);
  const store = join(machine.saysoHome, "sayso.db");
  await machine.run(["ask"], call("a", "lookup"));
  execFileSync("sqlite3", [store, "PRAGMA wal_checkpoint(TRUNCATE)"]);
  const whole = readFileSync(store);
  for (const damaged of [Buffer.from(whole).fill(0xa5, 4096), whole.subarray(0, 6000)]) {
    writeFileSync(store, damaged);
    const { code, stderr } = await machine.run(["ask"], call("b", "lookup"));
    assert.equal(code, 1);
    assert.match(stderr, /store is damaged/);
    assert.ok(readFileSync(store).equals(damaged));
  }
});

test("a clock that jumps past the deadline expires the call", async (t) => {
  const machine = new Machine(t, POLICY);
  const { env, move } = movableClock(machine);
  const waiter = machine.start(["ask"], call("a", "pay", { env }));
  await machine.pending("a");
  move("+2h");
  await assertExpired(waiter);
});

test("a clock that jumps back does not lift the deadline", async (t) => {
  const machine = new Machine(t, POLICY);
  const { env, move } = movableClock(machine);
  const waiter = machine.start(["ask"], call("a", "soon", { env }));
  await machine.pending("a");
  move("-30d");
  await assertExpired(waiter);
  assert.equal((await machine.json(["log", "verify"]))[0].ok, true);
});

test("a call that slept past its deadline cannot be approved", async (t) => {
  const machine = new Machine(t, POLICY);
  const { env, move } = movableClock(machine);
  const waiter = machine.start(["ask"], call("a", "pay", { env }));
  await machine.pending("a");
  waiter.kill("SIGSTOP");
  move("+2h");
  assert.match((await machine.run(["approve", "a"], { env })).stderr, /already expired/);
  waiter.kill("SIGCONT");
  await assertExpired(waiter);
});

test("a policy that is rewritten in place while it is read never loses its deny", async (t) => {
  const machine = new Machine(t, POLICY);
  await machine.run(["ask"], call("first", "lookup"));
  const text = JSON.stringify({ ...POLICY, rules: [{ id: "any-wipe", effect: "allow", tool: "wipe" }, ...POLICY.rules] });
  let reading = true;
  const writing = (async () => {
    for (let n = 0; reading; n++, await breathe()) {
      writeFileSync(join(machine.saysoHome, "policy.json"), n % 2 ? text : text.slice(0, (n * 7) % text.length));
    }
  })();
  const answers = [];
  for (let n = 0; n < 60; n++) answers.push(JSON.parse((await machine.run(["ask"], call(`call-${n}`, "wipe"))).stdout).rule_id);
  reading = false;
  await writing;
  assert.deepEqual(new Set(answers), new Set(["no-wipe"]));
});
