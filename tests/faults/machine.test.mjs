// Faults of the machine: its disk, its clock, and files that change under a reader.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate as breathe } from "node:timers/promises";
import { jsonLines, Machine, SAYSO, until } from "../support/sayso.mjs";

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
    "$0" doctor > /dev/null && exit 9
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

/** A store whose last decision is only in its write-ahead log. */
async function withADecision(t) {
  const machine = new Machine(t, POLICY);
  const waiter = machine.start(["ask"], call("a", "pay"));
  await machine.json(["approve", (await machine.pending("a")).id]);
  await waiter.done;
  const [store, wal] = ["sayso.db", "sayso.db-wal"].map((name) => join(machine.saysoHome, name));
  return { machine, store, wal };
}

const changed = (file, change) => writeFileSync(file, change(readFileSync(file)));

for (const [damage, harm] of Object.entries({
  "a store cut to nothing": ({ store }) => writeFileSync(store, ""),
  "a store cut to one byte": ({ store }) => writeFileSync(store, "S"),
  "an emptied write-ahead log": ({ wal }) => writeFileSync(wal, ""),
  "one wrong byte in the write-ahead log": ({ wal }) => changed(wal, (bytes) => bytes.fill(~bytes[5000], 5000, 5001)),
})) {
  test(`${damage} is named, allows nothing and is left as it is`, async (t) => {
    const { machine, store, wal } = await withADecision(t);
    harm({ store, wal });
    const before = [store, wal].map((file) => readFileSync(file));
    for (const [args, options] of [[["ask"], call("b", "lookup")], [["log", "verify"]], [["doctor"]]]) {
      const { code, stdout, stderr } = await machine.run(args, options);
      assert.equal(code, 1, String(args));
      assert.match(stdout + stderr, /damaged|does not verify/);
    }
    assert.deepEqual([store, wal].map((file) => readFileSync(file)), before);
  });
}

test("lost rows can be accepted, and a store that is moved away keeps its write-ahead log", async (t) => {
  const { machine, store, wal } = await withADecision(t);
  const rows = readFileSync(wal);
  renameSync(store, join(machine.root, "old.db"));
  assert.equal((await machine.run(["ask"], call("b", "lookup"))).code, 0);
  const kept = readdirSync(machine.saysoHome).find((name) => name.startsWith("sayso.db-wal."));
  assert.ok(readFileSync(join(machine.saysoHome, kept)).equals(rows));

  const other = await withADecision(t);
  rmSync(other.wal);
  const { stderr } = await other.machine.run(["ask"], call("b", "lookup"));
  rmSync(stderr.match(/it had \d+ rows and has 0\. To go on without them, delete (.*)/)[1]);
  assert.equal((await other.machine.run(["ask"], call("b", "lookup"))).code, 0);
});

test("reading a damaged store does not fold a long write-ahead log into it", async (t) => {
  const { machine, store, wal } = await withADecision(t);
  const reader = machine.spawn("sqlite3", [store], { keepStdin: true });
  reader.stdin.write("SELECT 1 FROM head;\n");
  await until("the reader", () => reader.output.stdout);
  await machine.run(["ask"], { input: { id: "b", name: "lookup", input: { text: "x".repeat(600_000) } } });
  reader.kill("SIGKILL");
  await reader.done;
  changed(store, (bytes) => bytes.subarray(0, 8192));
  const before = [store, wal].map((file) => readFileSync(file));
  assert.equal((await machine.run(["log", "verify"])).code, 1);
  assert.deepEqual([store, wal].map((file) => readFileSync(file)), before);
});

test("another program's database is not made a store", async (t) => {
  const machine = new Machine(t, POLICY);
  const store = join(machine.saysoHome, "sayso.db");
  execFileSync("sqlite3", [store, "CREATE TABLE notes (text)"]);
  const before = readFileSync(store);
  assert.match((await machine.run(["ask"], call("a", "lookup"))).stderr, /another program's tables/);
  assert.ok(readFileSync(store).equals(before));
});

test("an agent whose store is deleted while it waits is told so", async (t) => {
  const machine = new Machine(t, POLICY);
  const waiter = machine.start(["ask"], call("a", "pay"));
  await machine.pending("a");
  rmSync(join(machine.saysoHome, "sayso.db"));
  const { code, stderr } = await waiter.done;
  assert.equal(code, 1);
  assert.match(stderr, /deleted or replaced/);
});

test("a policy that goes missing keeps its deny, and the starter does not take its place", async (t) => {
  const machine = new Machine(t, POLICY);
  await machine.run(["ask"], call("first", "lookup"));
  rmSync(join(machine.saysoHome, "policy.json"));
  assert.equal(JSON.parse((await machine.run(["ask"], call("a", "wipe"))).stdout).rule_id, "no-wipe");
  machine.start(["ask"], { input: { id: "b", name: "Bash", input: { command: "ls" }, cwd: machine.project } });
  await machine.pending("b");
  assert.match((await machine.run(["doctor"])).stdout, /policy\.json does not load: it is missing/);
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
