import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { checkLooks } from "./looks.mjs";

const open = useDesktop();
const NO_PUSH = '{ "id": "no-push", "effect": "deny", "tool": "Bash", "input": { "command": { "runs": "git push *" } } }';
const WRITTEN = `{
  "version": 3,
  "default": "ask",
  "include": ["read-only"],
  "expires_in": "1h",
  "rules": [
    { "id": "café", "effect": "ask", "tool": "Read", "input": { "file_path": { "path": "😀/**" } } },
    ${NO_PUSH}
  ]
}
`;
const saved = (machine) => readFileSync(join(machine.saysoHome, "policy.json"), "utf8");

async function edit(t, text = WRITTEN) {
  const machine = new Machine(t, text);
  const window = await open(machine);
  await window.goTo("Policy");
  await window.find(".cm-line", "no-push");
  return { machine, window };
}

/** Selects the first place with this text, through the editor's own search. */
async function select(window, text) {
  await window.click(".cm-line", "version");
  await window.press("ctrl+Home", "ctrl+f");
  await window.find(".cm-search input:focus");
  await window.type(text);
  await window.press("Return", "Escape");
  await window.gone(".cm-search");
  await until(`${text} to be selected`, () => window.evaluate((text) => String(getSelection()) === text, text));
}

async function replace(window, text, typed) {
  const shown = async () => (await window.texts(".cm-line")).join("\n");
  const expected = (await shown()).replace(text, typed);
  await select(window, text);
  await window.type(typed, 40);
  await until(`${typed} in the editor`, async () => (await shown()) === expected);
}

test("a fault is marked in place, completion mends it, and a call is tried on the unsaved text", async (t) => {
  const { machine, window } = await edit(t);
  await window.fill("Command", "ls && git push origin");
  await window.find(".trial", "Deny, by no-push");
  await replace(window, "deny", "al");
  await window.find(".problems", "Line 8");
  assert.match((await window.texts(".cm-lintRange-error")).join(""), /^"?al"?$/);
  await window.find(".cm-tooltip-autocomplete [aria-selected]", "allow");
  await checkLooks(window, "policy-fault");
  await window.press("Tab");
  await window.find(".trial", "Allow, by no-push");
  await window.find("aside", "None found");

  await select(window, "runs");
  await window.press("BackSpace", "ctrl+space");
  await window.find(".cm-tooltip-autocomplete", "domain");
  const offered = await window.texts(".cm-completionLabel");
  assert.ok(offered.includes("runs") && offered.includes("minimum") && !offered.includes("effect"), String(offered));
  assert.equal(saved(machine), WRITTEN);
});

test("saving shows the loosenings first and keeps the file's line ends, and an earlier version is restored", async (t) => {
  const asSavedOnWindows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const { machine, window } = await edit(t, asSavedOnWindows(WRITTEN));
  await replace(window, "ask", "deny");
  await replace(window, "git push *", "git push -f *");
  await window.goTo("Queue");
  await window.goTo("Policy");
  await window.find(".cm-line", "git push -f *");
  await window.press("ctrl+s");
  await window.find(".policy-changes");
  assert.deepEqual(await window.texts("dialog .badge"), ["Loosens", "Tightens", "Neutral"]);
  await checkLooks(window, "policy-save");
  await window.button("Save policy");
  await window.gone("dialog[open]");
  const changed = WRITTEN.replace("3", "4").replace('"ask"', '"deny"').replace("push *", "push -f *");
  assert.equal(saved(machine), asSavedOnWindows(changed));

  await window.find(".versions", "Version 4");
  await checkLooks(window, "policy");
  await window.button("Restore version 3");
  await window.button("Save policy");
  await until("the old text", () => saved(machine) === asSavedOnWindows(WRITTEN.replace("3", "5")));
});

test("a change made outside is never overwritten, and can be merged", async (t) => {
  const { machine, window } = await edit(t);
  await replace(window, "git push *", "git fetch *");
  await window.press("ctrl+s");
  await window.find(".policy-changes");
  const outside = WRITTEN.replace("3", "7").replace('"ask"', '"deny"');
  machine.setPolicy(outside);
  await window.button("Save policy");
  await window.find("dialog [role=alert]", "changed meanwhile");
  assert.equal(saved(machine), outside);

  await window.press("Escape");
  await window.find(".changed-outside", "changed outside this editor");
  await window.screenshot("policy-outside");
  await window.button("Merge");
  await window.button("Review and save");
  await window.button("Save policy");
  await until("both changes", () => saved(machine) === outside.replace("7", "8").replace("push *", "fetch *"));
});

test("a file that does not load is shown as it is, and can be mended", async (t) => {
  const { machine, window } = await edit(t, WRITTEN.replace('"1h"', '"soon"'));
  await window.find(".problems", "Line 5");
  await replace(window, "soon", "2h");
  await window.button("Review and save");
  await window.button("Save policy");
  await until("the mended file", () => saved(machine) === WRITTEN.replace("1h", "2h"));
  await window.gone(".banners .notice");
});
