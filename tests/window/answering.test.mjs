import assert from "node:assert/strict";
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { hold, holdAll, letKeysRest, policy, waitingIds } from "./calls.mjs";

const open = useDesktop();

test("calls are approved and denied by keyboard and by mouse, and the queue moves on", async (t) => {
  const machine = new Machine(t, policy());
  const [one, two, three, four] = await holdAll(machine, "one", "two", "three", "four");
  const window = await open(machine);
  await window.shown("deploy one");
  await window.press("j");
  await window.shown("deploy two");
  await window.armed();
  await letKeysRest();
  await window.press("a");
  assert.equal((await two.answer()).effect, "allow");

  await window.shown("deploy three");
  await window.press("d");
  await window.find("textarea:focus");
  await window.type("Ask Ada and wait");
  await window.press("ctrl+Return");
  assert.match((await three.answer()).message, /Ask Ada and wait/);

  await window.shown("deploy four");
  await window.button("Approve");
  assert.equal((await four.answer()).effect, "allow");

  await window.shown("deploy one");
  await window.button("Deny");
  await window.button("Find a way without this.");
  await window.button("Add a private note");
  await window.fill("Private note", "between us");
  await window.screenshot("denial");
  await window.click("button.danger");
  assert.match((await one.answer()).message, /Find a way without this/);
  assert.doesNotMatch((await one.answer()).message, /between us/);
  const { decision, context } = await machine.show("one");
  assert.deepEqual([decision.note, context.channel], ["between us", "window"]);
  await window.find(".empty", "All clear");
});

test("calls still wait after the app is killed, and can be answered once it is back", async (t) => {
  const machine = new Machine(t, policy());
  const window = await open(machine);
  const [before] = await holdAll(machine, "before");
  await window.select("deploy before");
  await window.kill();
  const [meanwhile] = await holdAll(machine, "meanwhile");
  await window.start();

  await window.shown("deploy before");
  await window.button("Approve");
  await window.shown("deploy meanwhile");
  await window.button("Deny");
  await window.click("button.danger");
  assert.deepEqual([(await before.answer()).effect, (await meanwhile.answer()).effect], ["allow", "deny"]);
});

test("a call that expires, or whose agent dies, leaves no button", async (t) => {
  const machine = new Machine(t, policy([{ id: "hurry", effect: "ask", tool: "quick", expires_in: "1s" }]));
  const window = await open(machine);
  const doomed = await hold(machine, "doomed");
  await window.select("deploy doomed");
  doomed.kill("SIGKILL");
  await window.find(".why", "Withdrawn");
  assert.ok(!(await window.has(".actions")));

  await machine.run(["ask"], { input: { id: "late", name: "quick", input: { step: "too late" } } });
  await window.select("too late");
  await window.find(".why", "nobody answered in time");
  assert.ok(!(await window.has(".actions")));
});

test("the sample is labelled, can be answered, and leaves nothing behind", async (t) => {
  const machine = new Machine(t);
  const window = await open(machine, { env: { TMPDIR: machine.root } });
  const samples = () => readdirSync(machine.root).filter((name) => name.startsWith("sayso-sample-"));
  await window.find("h2", "Give your agents a place to ask");
  await window.screenshot("welcome");
  await window.button("Try a sample");
  await window.find(".banners", "These calls are made up");
  await window.shown("git push --force");
  assert.deepEqual(await window.texts(".banners .tone-ask"), []);
  await window.armed();
  await window.screenshot("sample");
  await window.button("Approve");
  await window.shown("src/cart/total.ts");
  await window.select("git push --force");
  await window.find(".why", "The answer took effect");
  assert.deepEqual(await machine.json(["log"]), []);
  assert.equal(samples().length, 1);

  await hold(machine, "real");
  await window.find(".banners", "1 real call waiting");
  await window.button("Leave the sample");
  await window.find("[role=option]", "deploy real");
  assert.equal((await window.texts("[role=option]")).length, 1);
  await until("the sample's store to go", () => samples().length === 0);
  assert.deepEqual(await waitingIds(machine), ["real"]);
});

test("a broken policy and a damaged store are named, and the window recovers from both", async (t) => {
  const machine = new Machine(t, policy());
  const store = join(machine.saysoHome, "sayso.db");
  writeFileSync(store, "This is not a database. ".repeat(100));
  const window = await open(machine);
  await window.find("[role=alert]", "store is damaged");
  rmSync(store);
  await window.find("h1", "Queue");
  assert.ok(existsSync(store));

  machine.setPolicy('{"version": 2,\n "rulez": []}');
  await window.find(".banners", "rulez");
  await window.screenshot("broken-policy");
  machine.setPolicy(policy());
  await window.gone(".banners .notice");
});
