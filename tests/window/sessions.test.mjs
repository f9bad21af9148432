// Many sessions and many calls at once.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";

import { Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { ask, assertStillWaiting, hold, holdAll, letKeysRest, policy, waitingIds } from "./calls.mjs";

const open = useDesktop();

async function lists(window, selector, expected) {
  await until(`${selector} to be ${expected}`, async () => isDeepStrictEqual(await window.texts(selector), expected));
}

async function command(window, words) {
  await window.press("ctrl+k");
  await window.find("[cmdk-input]:focus");
  await window.type(words);
  await window.find("[cmdk-item][aria-selected=true]", words);
  await window.press("Return");
  await window.gone("[cmdk-root]");
}

test("the queue is searched, grouped and filtered, and a session has a name, a mute and a timeline", async (t) => {
  const rules = [
    { id: "looking", effect: "allow", tool: "look" },
    { id: "no-drop", effect: "deny", tool: "drop", message: "Never drop tables." },
  ];
  const machine = new Machine(t, policy(rules));
  for (const name of ["look", "drop"]) await ask(machine, name, { at: name }, { name, session: "api" }).answer();
  await hold(machine, "one", "deploy one", { session: "api" });
  await hold(machine, "two", { to: "ops", body: `${"filler ".repeat(100)}Needle` }, { name: "mail", session: "web" });
  await hold(machine, "three", "deploy three", { session: "api" });
  const window = await open(machine);
  const tools = "[role=option] .tool";
  await lists(window, tools, ["Bash", "mail", "Bash", "drop"]);

  await window.press("slash");
  await window.find("input:focus");
  await window.type("needle ops");
  await lists(window, tools, ["mail"]);
  await window.press("Return");
  await window.shown("ops");
  await window.press("Escape");
  await command(window, "Group by session");
  await lists(window, ".heading .truncate", ["project · api", "project · web", "Recent"]);
  await lists(window, tools, ["Bash", "Bash", "mail", "drop"]);
  await window.button("Group and filter");
  await window.screenshot("grouped");
  await window.choose("Tool", "mail");
  await lists(window, tools, ["mail"]);

  await window.click("nav[aria-label=Sessions] button", "api");
  await lists(window, "[role=option] .standing", ["Denied by policy", "Allowed by rule"]);
  await window.select("no-drop");
  await window.find(".why", "Never drop tables.");
  await window.button("Name this session");
  await window.fill("Name", "Billing API");
  await window.press("Return");
  await window.find("h1", "Billing API");
  await window.button("Mute this session");
  await window.find("[aria-label=Muted]");
  await window.screenshot("timeline");
  await ask(machine, "again", { at: "later" }, { name: "look", session: "api" }).answer();
  await window.find("[role=option]", "later");

  await window.kill();
  await window.start();
  await window.find("nav[aria-label=Sessions] button:has([aria-label=Muted])", "Billing API");
});

test("selected calls are shown whole and answered together, and no other joins them", async (t) => {
  const machine = new Machine(t, policy());
  const calls = await holdAll(machine, "one", "two", "three", "four");
  const window = await open(machine);
  await window.shown("deploy one");
  await window.press("x", "j", "x", "j", "x");
  await window.find(".picked", "3 selected");
  await window.press("a");
  await lists(window, "dialog .line-text", ["deploy one", "deploy two", "deploy three"]);
  await window.screenshot("batch");
  await window.press("Return", "a", "space");
  await assertStillWaiting(window, ["one", "two", "three", "four"]);

  const [late] = await holdAll(machine, "late");
  await machine.json(["deny", "two"]);
  await window.find("dialog .badge", "No longer waits");
  await window.button("Approve 2 calls");
  const effects = await Promise.all(calls.slice(0, 3).map(async (call) => (await call.answer()).effect));
  assert.deepEqual(effects, ["allow", "deny", "allow"]);
  assert.deepEqual(await waitingIds(machine), ["four", "late"]);

  await window.gone("dialog");
  await window.find("[role=option]", "deploy late");
  await letKeysRest();
  await window.press("shift+x", "d");
  await window.find("dialog", "deploy late");
  await window.fill("Message for the agent", "Not on a Friday");
  await window.button("Save this message");
  await window.find(".saved button", "Not on a Friday");
  await window.press("ctrl+Return");
  for (const call of [calls[3], late]) assert.match((await call.answer()).message, /Not on a Friday/);

  const [next] = await holdAll(machine, "next");
  await window.select("deploy next");
  await window.press("d");
  await window.find("textarea:focus");
  await window.press("alt+3", "ctrl+Return");
  assert.match((await next.answer()).message, /Not on a Friday/);
});

test("a search and the sessions' counts follow calls that come and go", async (t) => {
  const machine = new Machine(t, policy());
  await hold(machine, "one", "deploy one", { session: "api" });
  await hold(machine, "other", "make other", { session: "api" });
  const window = await open(machine);
  await window.fill("Search", "deploy");
  await lists(window, ".row .gist", ["deploy one"]);
  await hold(machine, "two", "deploy two", { session: "web" });
  await lists(window, ".row .gist", ["deploy one", "deploy two"]);
  await lists(window, ".sessions .tally", ["2", "1"]);
  await machine.json(["deny", "one"]);
  await lists(window, ".row .gist", ["deploy two", "deploy one"]);
  await machine.json(["deny", "two"]);
  await lists(window, ".sessions .tally", ["1"]);
  await window.press("Escape");
  await lists(window, ".row .gist", ["make other", "deploy two", "deploy one"]);
});

test("the keys scroll a batch that is too long for its dialog", async (t) => {
  const machine = new Machine(t, policy());
  for (const id of ["one", "two", "three"]) await hold(machine, id, `${"deploy\n".repeat(12)}deploy ${id}`);
  const window = await open(machine);
  await window.shown("deploy one");
  await window.press("shift+x", "a");
  await window.find("dialog .out-of-view button");
  await window.press("End");
  await window.gone("dialog .out-of-view button");
});

test("an answer that fails in a dialog says so in that dialog", async (t) => {
  const machine = new Machine(t, policy());
  await hold(machine, "one");
  const window = await open(machine);
  await window.shown("deploy one");
  await window.press("x", "d");
  await window.find("dialog:has(.line) textarea:focus");
  await window.evaluate(() => document.execCommand("insertText", false, "no ".repeat(3000)));
  await window.press("ctrl+Return");
  await window.find("dialog [role=status]", "1 call not denied");
});

test("E gives a call more time", async (t) => {
  const machine = new Machine(t, policy([], { expires_in: "100s" }));
  const { entry } = await hold(machine, "slow");
  const window = await open(machine);
  await window.shown("deploy slow");
  await window.press("e");
  await window.find(".deadline", "min left");
  const { approval } = await machine.show("slow");
  assert.equal(Date.parse(approval.expires_at) - Date.parse(entry.expires_at), 15 * 60_000);
});
