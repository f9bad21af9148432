import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { ask, assertStillWaiting, hold, holdAll, policy } from "./calls.mjs";

const open = useDesktop();

const told = ({ desktop }, pattern) =>
  until(`a notification like ${pattern}`, () => desktop.notifications().find(({ summary, body }) => pattern.test(`${summary}\n${body}`)));
const showing = ({ desktop }, count) => until(`${count} notifications`, async () => (await desktop.notificationsShown()) === count);

test("a click opens the call and does not approve it", async (t) => {
  const machine = new Machine(t, policy());
  const window = await open(machine);
  await window.goTo("Settings");
  await hold(machine, "one");
  assert.deepEqual(await told(window, /deploy one/), { summary: "Bash waits in project", body: "deploy one" });
  await showing(window, 1);
  await window.desktop.clickNotification();
  await window.shown("deploy one");
  await showing(window, 0);
  await assertStillWaiting(window, ["one"]);
});

test("a burst is one notice, which shrinks and goes as its calls are settled", async (t) => {
  const machine = new Machine(t, policy());
  const window = await open(machine);
  const ids = ["a", "b", "c", "d", "e", "f"];
  for (const id of ids) ask(machine, id, `deploy ${id}`);
  await told(window, /^6 calls wait\n(Bash: deploy .\n){3}and 3 more$/);
  assert.equal(await window.desktop.notificationsShown(), 1);
  assert.equal(await window.desktop.run("dunstctl", "count", "waiting"), "0");

  for (const id of ids.slice(1)) await machine.json(["deny", id]);
  await until("the last call alone", () => window.desktop.notifications().at(-1).body === "deploy a");
  await machine.json(["approve", "a"]);
  await showing(window, 0);
});

test("secrets are masked, and markup and hidden characters are shown as text", async (t) => {
  const machine = new Machine(t, policy());
  const window = await open(machine);
  await hold(machine, "odd", `API_TOKEN=hunter2hunter2 send <b>x</b> && echo \u202egpj.exe ghp_${"a1".repeat(18)}`);
  const { body } = await told(window, /send/);
  assert.equal(body, "API_TOKEN=•••• send &lt;b&gt;x&lt;/b&gt; &amp;&amp; echo ⟨U+202E⟩gpj.exe ••••");
});

test("a call that is about to expire is brought up again, though not from a muted session", async (t) => {
  const machine = new Machine(t, policy([], { expires_in: "20s" }));
  writeFileSync(join(machine.saysoHome, "window.json"), JSON.stringify({ muted_sessions: ["ask:noisy"] }));
  const window = await open(machine);
  await hold(machine, "muted", "deploy muted", { session: "noisy" });
  await hold(machine, "heard");
  await told(window, /^About to expire: Bash waits in project\ndeploy heard$/);
  assert.ok(window.desktop.notifications().every(({ body }) => body === "deploy heard"));
});

test("without a session bus the window works all the same", async (t) => {
  const machine = new Machine(t, policy());
  const window = await open(machine, { env: { DBUS_SESSION_BUS_ADDRESS: `unix:path=${machine.root}/no-bus` } });
  const [call] = await holdAll(machine, "one");
  await window.select("deploy one");
  await window.button("Approve");
  assert.equal((await call.answer()).effect, "allow");
  assert.ok(!(await window.has(".tone-deny")));
  assert.doesNotMatch(window.output, /panicked/);
});
