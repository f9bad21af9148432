// Searching a million calls in the real window: from the change of a field to the frame that shows the whole answer.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

import { until } from "../tests/support/sayso.mjs";
import { openApp } from "./support/app.mjs";
import { fill } from "./support/fill.mjs";
import { benchmark, median, options, report } from "./support/measure.mjs";

const CALLS = options.large ? 10_000_000 : 1_000_000;
const ROUNDS = 7;
const SEARCH = { atMost: 100 };

/** Runs in the page. An answer is whole once it fills the list, or the search has reached the start of the log. */
async function timeChange(label, value) {
  const field = document.querySelector(`[aria-label="${label}"]`);
  const pane = document.querySelector("[data-found]");
  const [before, started] = [pane.dataset.found, performance.now()];
  const isWhole = () => pane.dataset.whole === "true" || ![...pane.querySelectorAll(".row")].some((row) => row.matches(".inert"));
  const answered = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (pane.dataset.found === before || !isWhole()) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(resolve));
    });
    observer.observe(pane, { attributes: true, childList: true, subtree: true });
  });
  const chosen = field.options ? [...field.options].find((option) => option.text.includes(value)).value : value;
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value").set.call(field, chosen);
  field.dispatchEvent(new Event(field.options ? "change" : "input", { bubbles: true }));
  await answered;
  return performance.now() - started;
}

async function seconds(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

await benchmark(`History, with ${CALLS.toLocaleString("en")} calls`, async (machine) => {
  const { input_bytes } = fill(machine, CALLS);
  const window = await openApp(machine);
  const indexing = await seconds(async () => {
    await window.goTo("History");
    await until("the index", () => window.has('[data-unindexed="0"]'), 1_800_000);
  });
  report("indexing it all, once, while the screen is in use", indexing, "s");
  const bytes = readdirSync(machine.saysoHome).reduce((sum, name) => sum + statSync(join(machine.saysoHome, name)).size, 0);
  report("store and index, for each call", bytes / CALLS, "bytes", { atMost: (2 * input_bytes) / CALLS + 300 });
  await window.find(".days figcaption");
  await window.screenshot("history-large");
  await window.button("Filter");

  const TEXT = "Search the history";
  async function search(what, label, valueOf) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) {
      times.push(await window.evaluate(timeChange, label, valueOf(round)));
      await window.evaluate(timeChange, label, "");
    }
    report(what, median(times), "ms", SEARCH);
  }
  await search("a common word", TEXT, (round) => ["test", "git", "src", "file"][round % 4]);
  await search("text in one old call", TEXT, (round) => `step ${100_003 + 13_579 * round}"`);
  await search("text in no call", TEXT, (round) => ["terraform destroy", "kubectl drain", "shutdown now"][round % 3]);
  await search("three letters in no call", TEXT, (round) => `zq${"jxkwvhy"[round]}`);
  await search("common words in an order that no call has", TEXT, (round) => ["test git", "src cargo", "path test"][round % 3]);
  await search("a rare tool", "Tool", () => "WebFetch");
  await search("a person's decisions", "Decided by", () => "user:");
  await window.evaluate(timeChange, "Decided by", "policy");
  await search("two filters that no call meets together", "Outcome", () => "Left to the agent");
  await window.evaluate(timeChange, "Decided by", "");
  for (const [what, label, choice, text] of [
    ["of the chosen tool", "Tool", "Read", '"command"'],
    ["with the chosen outcome", "Outcome", "Allowed", '"new_string"'],
    ["that the policy decided", "Decided by", "policy", '"new_string"'],
  ]) {
    await window.evaluate(timeChange, label, choice);
    await search(`common text that no call ${what} has`, TEXT, () => text);
    await window.evaluate(timeChange, label, "");
  }

  report("sayso log --search, text in no call", 1000 * (await seconds(() => machine.json(["log", "--search", "terraform destroy"]))), "ms");
  report("sayso log verify", await seconds(() => machine.json(["log", "verify"])), "s");
});
