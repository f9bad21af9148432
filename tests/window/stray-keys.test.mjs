// No stray key, repeated key or shifting list approves anything. The keys here are real X events.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Machine } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { assertStillWaiting, hold, holdAll, letKeysRest, policy } from "./calls.mjs";

const open = useDesktop();

async function deskWith(t, ...ids) {
  const machine = new Machine(t, policy());
  const calls = await holdAll(machine, ...ids);
  const window = await open(machine);
  await window.shown(`deploy ${ids[0]}`);
  await window.armed();
  await letKeysRest();
  return { machine, window, calls };
}

test("typing a sentence while calls arrive approves nothing", async (t) => {
  const { machine, window } = await deskWith(t, "shown");
  const typing = window.type("and a banana, said Ada: a java jar at a bazaar\n", 40);
  await holdAll(machine, "second", "third");
  await typing;
  await assertStillWaiting(window, ["shown", "second", "third"]);
  await window.shown("deploy shown");

  // Where the words could land on the button itself.
  await letKeysRest();
  await window.evaluate(() => document.querySelector("[data-approve]").focus());
  await window.type("so it is\n", 40);
  await assertStillWaiting(window, ["shown", "second", "third"]);
});

test("nor does a sentence that starts with the key of a dialog", async (t) => {
  const { window } = await deskWith(t, "shown");
  for (const sentence of ["really a fine day for a walk\n\n", "data are all there\n", "xanadu has a harbour\n\n"]) {
    await window.type(sentence, 60);
    await assertStillWaiting(window, ["shown"]);
    await window.press("Escape", "Escape", "g");
    await window.armed();
  }
});

test("nor does a message that is sent with Enter or Ctrl+Enter after a pause", async (t) => {
  const { machine, window, calls } = await deskWith(t, "shown");
  await window.evaluate(() => document.querySelector("[data-approve]").focus());
  await window.type("so it is", 60);
  await letKeysRest();
  await window.press("Return");
  await assertStillWaiting(window, ["shown"]);

  for (const sentence of ["really a fine day", "xanadu has a harbour"]) {
    await window.press("Escape", "Escape", "g");
    await window.armed();
    await letKeysRest();
    await window.type(sentence, 60);
    await window.find("dialog [data-approve][aria-disabled=false]");
    await window.press("ctrl+Return");
    await assertStillWaiting(window, ["shown"]);
    await window.find("dialog .toasts", "Press it again");
  }
  await window.screenshot("stray-text");
  assert.deepEqual(await machine.json(["grants"]), []);
  await window.press("ctrl+Return");
  assert.equal((await calls[0].answer()).effect, "allow");
});

test("a call that lies behind the sidebar is not approved", async (t) => {
  const { window } = await deskWith(t, "shown");
  await window.resize(400, 700);
  await window.button("Screens and sessions");
  // In a narrow window the first press would bring the call up, and the second approve it.
  for (let press = 0; press < 2; press++) {
    await window.press("a");
    await assertStillWaiting(window, ["shown"]);
  }
});

test("the palette leads to the button and approves nothing itself", async (t) => {
  const { window, calls } = await deskWith(t, "shown");
  await window.press("ctrl+k");
  await window.find("[cmdk-input]:focus");
  await window.type("approve");
  await window.find("[cmdk-item][aria-selected=true]", "Approve");
  await window.press("Return", "Return");
  await assertStillWaiting(window, ["shown"]);
  await window.find("[data-approve][aria-disabled=false]:focus");
  await window.press("Return");
  assert.equal((await calls[0].answer()).effect, "allow");
});

test("holding A approves nothing, and one press then approves one call", async (t) => {
  const { window, calls } = await deskWith(t, "first", "second");
  await window.desktop.run("xdotool", "keydown", "a", "sleep", 2.5, "keyup", "a");
  await assertStillWaiting(window, ["first", "second"]);
  await window.press("a");
  assert.equal((await calls[0].answer()).effect, "allow");
  await assertStillWaiting(window, ["second"]);
});

test("A, pressed just as the shown call is settled elsewhere, does not fall on another", async (t) => {
  const { machine, window, calls } = await deskWith(t, "settled", "innocent");
  await machine.json(["deny", calls[0].entry.id]);
  await window.press("a");
  await window.find(".why", "on the command line");
  await assertStillWaiting(window, ["innocent"]);
  await window.press("a");
  await assertStillWaiting(window, ["innocent"]);
  await window.shown("deploy settled");
  assert.equal((await calls[0].answer()).effect, "deny");
});

test("approval is inert for half a second after the shown call changes", async (t) => {
  const { window } = await deskWith(t, "first", "second");
  // In the page, so that a slow machine cannot stretch the time between the change and the click.
  const inertFor = await window.evaluate(async () => {
    const when = (selector) =>
      new Promise((resolve) =>
        new MutationObserver(() => document.querySelector(selector) && resolve(performance.now())).observe(document.body, {
          subtree: true,
          childList: true,
          attributes: true,
        }),
      );
    const row = document.querySelectorAll("[role=option]")[1];
    const changed = when(`[data-call="${row.dataset.id}"]`);
    row.click();
    const start = await changed;
    document.querySelector("[data-approve]").click();
    for (const type of ["keydown", "keyup"]) document.body.dispatchEvent(new KeyboardEvent(type, { key: "a", code: "KeyA", bubbles: true }));
    return (await when("[data-approve][aria-disabled=false]")) - start;
  });
  assert.ok(inertFor >= 499, `${inertFor} ms`);
  await assertStillWaiting(window, ["first", "second"]);
});

test("an arrival selects nothing, moves no selection and takes no focus", async (t) => {
  const machine = new Machine(t, policy());
  const window = await open(machine);
  await window.find("h2", "Give your agents");
  const [first] = await holdAll(machine, "first", "second");
  await window.find("[role=option]", "deploy second");
  assert.ok(!(await window.has("[aria-selected=true]")));
  await letKeysRest();
  await window.press("a");
  await assertStillWaiting(window, ["first", "second"]);

  await window.select("deploy second");
  await window.button("Deny");
  await window.fill("Message for the agent", "half a th");
  await hold(machine, "third");
  await machine.json(["approve", first.entry.id]);
  await window.find("[role=option]", "Approved");
  await window.shown("deploy second");
  await window.type("ought");
  await window.press("ctrl+Return");
  await window.shown("deploy third");
  assert.equal((await machine.show("second")).decision.message, "half a thought");
});
