import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

import { Machine, REPO, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { checkLooks } from "../window/looks.mjs";
import { lines, OLD_REFUSAL, ran, result, save, shell, simulate, used } from "./history.mjs";

const open = useDesktop();

function withTranscripts(t) {
  const machine = new Machine(t);
  const usual = { "git status": 30, "cargo test -p desk 2>&1 | tail": 14, "make lint": 9, "git push": 4, "git reset --hard": 2, "echo '<b>\u202e</b>' > /tmp/a": 1 };
  const commands = Object.entries(usual).flatMap(([command, count]) => Array(count).fill(command));
  const reads = Array.from({ length: 39 }, (_, n) => used(`r${n}`, "Read", { file_path: `src/${n}.rs` }));
  const calls = [...commands.flatMap((command, n) => [ran(`t${n}`, command), result(`t${n}`, "ok")]), ...reads];
  save(machine, "home/.claude/projects/shop/a.jsonl", `${lines([...calls, ran("d", "make deploy"), result("d", OLD_REFUSAL, true)])}{"cut`);
  return machine;
}

/** Puts text between the brackets of `"rules": []`, and leaves the cursor after it. */
async function typeRule(window, text) {
  await window.click(".cm-line", '"rules"');
  await window.press("End", "Left");
  // Real keys reach the page later than the driver's next script may.
  const afterCursor = () => {
    const { focusNode, focusOffset } = getSelection();
    const rest = document.createRange();
    rest.selectNodeContents([...document.querySelectorAll(".cm-line")].find((line) => line.innerText.includes('"rules"')));
    rest.setStart(focusNode, focusOffset);
    return rest.toString();
  };
  await until("the cursor between the brackets", async () => (await window.evaluate(afterCursor)) === "]");
  await window.evaluate((text) => document.execCommand("insertText", false, text), text);
}

test("first start offers the user's own figure, and each edit shows its effect and opens into the calls", async (t) => {
  const machine = withTranscripts(t);
  const window = await open(machine);
  await window.button("Replay your past sessions");
  await window.find(".sim-headline", "31 of 100 past calls would need you");
  await window.find("summary", "1 unreadable line");

  await typeRule(window, '{ "id": "make", "effect": "allow", "tool": "Bash", "input": { "command": { "runs": "make *" } } }');
  await window.find(".sim-headline", "21 of 100");
  await window.type(",");
  await window.find("[role=status]", "last text that loaded");
  await window.find(".sim-headline", "21 of 100");
  await window.evaluate((text) => document.execCommand("insertText", false, text), '\n{ "id": "no-push", "effect": "deny", "tool": "Bash", "input": { "command": { "runs": "git push *" } } }');
  await window.find("button", "14 changed, 10 loosened");
  await window.find(".notice", "would allow 1 call that a person denied");
  await checkLooks(window, "simulate");

  await window.button("14 changed");
  await window.find(".dialog-footer", "14 calls");
  assert.match((await window.texts(".sim-call"))[0], /make deploy\s+Denied by a person\s+Was\s+No rule[^]*Now\s+Allow\s+The rule make/);
  await window.click(".sim-call button", "make deploy");
  await window.find(".sim-call", "a.jsonl:160");
  await checkLooks(window, "simulate-calls");
  await window.press("Escape");
  await window.click("[data-effect=inherit]");
  await window.find(".sim-call .revealed", "U+202E");
  assert.ok(!(await window.has(".sim-call b")));
  assert.ok(!existsSync(join(machine.saysoHome, "policy.json")));
  assert.deepEqual(await machine.json(["log"]), []);
});

test("suggestions are accepted one by one, and hold only once saved", async (t) => {
  const machine = withTranscripts(t);
  const window = await open(machine);
  await window.goTo("Simulate");
  await window.click("label", "Suggestions");
  await window.find(".sim-headline", "23 of 31 prompts would go with 2 rules");
  await checkLooks(window, "simulate-suggestions");
  await window.button("Accept make lint");
  await window.find(".sim-headline", "14 of 22 prompts would go with 1 rule");
  const file = join(machine.saysoHome, "policy.json");
  assert.ok(!existsSync(file));

  await window.click("label", "Result");
  await window.find("button", "9 changed");
  await window.button("Review and save");
  await window.button("Save policy");
  await window.find(".sim-result", "None. Edit the policy");
  assert.deepEqual(JSON.parse(readFileSync(file, "utf8")).rules.map(({ id }) => id), ["make-lint"]);
});

test("another history, a mode and a hosted agent can be chosen, and none at all is explained", async (t) => {
  const machine = new Machine(t);
  const window = await open(machine);
  const offers = (...names) => until(`${names} on offer`, async () => String(await window.texts("[aria-busy=false] [cmdk-item] .grow")) === String(names));
  await window.goTo("Simulate");
  await window.find("[role=alert]", "No calls found in Sayso's log");
  await checkLooks(window, "simulate-empty");
  save(machine, "home/Past/calls.jsonl", ["ls", "make", "git reset --hard"].map(shell));
  save(machine, "home/Past/<b>more\u202e.jsonl", [{ name: "Read", input: { file_path: "/etc/hosts" } }]);

  await window.choose("History", "A file or folder…");
  await window.find("[cmdk-input]:focus");
  await window.type("pas");
  await offers("Past");
  await window.press("Return");
  await offers("Use this folder", "<b>moreU+202E.jsonl", "calls.jsonl", "Go up");
  await checkLooks(window, "simulate-picker");
  await window.click("[cmdk-item]", "calls.jsonl");
  await window.find(".sim-headline", "2 of 3 past calls");
  await window.choose("Platform", "In bypassPermissions mode");
  await window.find(".sim-headline", "1 of 3 past calls");
  await window.find(".sim-row", "Runs unasked");

  await window.button("calls.jsonl");
  await window.fill("Path", "~/nowhere/");
  await window.find("dialog [role=alert]", 'no file or folder at "~/nowhere/"');
  await window.fill("Path", "~/Past/");
  await window.press("Return");
  await window.find(".sim-headline", "of 4 past calls");

  await window.choose("Platform", "For a hosted agent…");
  await window.fill("Path", save(machine, "no-agent.json", { rules: [] }));
  await window.press("Return");
  await window.find("[role=alert]", "this is no agent");
  const agent = join(REPO, "tests/managed/agents/bash-asks.md");
  await window.button("no-agent.json");
  await window.fill("Path", agent);
  await window.press("Return");
  const { outcomes, prompts } = await simulate(machine, "--agent", agent, join(machine.home, "Past"));
  assert.deepEqual(outcomes, { held: 3, runs_unseen: 1 });
  await window.find(".sim-row", "Runs unseen");
  await window.find(".sim-headline", `${prompts} of 4 past calls`);
  await checkLooks(window, "simulate-agent");
  await window.click(".sim-row", "Runs unseen");
  await window.find(".sim-call", "/etc/hosts");
});
