// Replaying transcripts beside jq, a million calls under two policies, suggestions on unseen calls, and edits in the window.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { lines, ran, result, runs, said, save, shell, simulate, STARTER, used, withRules } from "../tests/simulate/history.mjs";
import { SAYSO } from "../tests/support/sayso.mjs";
import { Desktop, Window } from "../tests/support/window.mjs";
import { benchmark, corpus, median, options, report } from "./support/measure.mjs";

const SCALE = options.large ? 10 : 1;
const JQ = 'select(.type == "assistant") | .message.content[]? | select(.type == "tool_use") | {name, input}';
const DRAFT = withRules(runs("commit", "allow", ["git add *", "git commit *"]), runs("no-push", "deny", "git push *"));
const TIMER = `import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:], stdout=open(sys.argv[1], "w")).pid, 0)
print(status, time.perf_counter() - started, usage.ru_maxrss / 1024)`;

/** The median time of a few runs, the highest peak of memory, and the start of the output. */
async function timed(machine, rounds, ...argv) {
  const [output, all] = [join(machine.root, "output"), []];
  while (all.length < rounds) {
    const { stdout, stderr } = await machine.spawn("python3", ["-c", TIMER, output, ...argv]).done;
    const [status, seconds, megabytes] = stdout.split(" ").map(Number);
    assert.equal(status, 0, stderr);
    all.push({ seconds, megabytes });
  }
  const start = readFileSync(output).toString("utf8", 0, 100);
  return { seconds: median(all.map((run) => run.seconds)), megabytes: Math.max(...all.map((run) => run.megabytes)), start };
}

const madeUpCalls = () =>
  Array.from({ length: 1000 }, (_, n) => [
    shell([`git diff HEAD~${n} | head -50`, `cargo test case_${n} 2>&1 | tail`, `git add -A && git commit -m "Step ${n}"`][n % 3]),
    { ...shell(""), name: "Read", input: { file_path: `src/part_${n}.rs` } },
    { ...shell(""), name: "Edit", input: { file_path: `src/part_${n}.rs`, old_string: "let a = 1;\n".repeat(15), new_string: "let a = 2;\n".repeat(15) } },
  ]).flat();

function transcriptTexts() {
  if (!options.transcripts) {
    const output = '    1\tfn main() { println!("hello"); }\n'.repeat(150);
    const turn = ({ name, input }, n) => [used(`toolu_${n}`, name, input), result(`toolu_${n}`, output, false, { toolUseResult: output }), said("Go on.")];
    return [lines([ran("toolu_first", "ls"), ...madeUpCalls().slice(0, 240).flatMap(turn)])];
  }
  const names = readdirSync(options.transcripts, { recursive: true }).filter((name) => name.endsWith(".jsonl"));
  return names.map((name) => readFileSync(join(options.transcripts, name), "utf8"));
}

/** Copies with ids of their own, so that no call is a repeat. */
function saveCalls(machine, count) {
  const [calls, file] = [corpus() ?? madeUpCalls(), save(machine, "calls.jsonl", "")];
  for (let done = 0; done < count; done += calls.length) {
    appendFileSync(file, lines(calls.slice(0, count - done).map((call, n) => ({ id: `toolu_${done + n}`, session_id: `s${done}`, ...call }))));
  }
  return file;
}

await benchmark("Simulation: transcripts", async (machine) => {
  const [texts, folder, files] = [transcriptTexts(), join(machine.root, "transcripts"), []];
  mkdirSync(folder);
  let megabytes = 0;
  for (let copy = 0; megabytes < 345 * SCALE; copy++) {
    for (const text of texts) {
      files.push(join(folder, `${files.length}.jsonl`));
      writeFileSync(files.at(-1), text.replaceAll("toolu_", `toolu_${copy}_`));
      megabytes += statSync(files.at(-1)).size / 1e6;
    }
  }
  await machine.spawn("sync", ["--file-system", folder]).done;
  const jq = await timed(machine, 3, "jq", "-c", JQ, ...files);
  const whole = await timed(machine, 7, SAYSO, "simulate", "--json", folder);
  const tenth = await timed(machine, 3, SAYSO, "simulate", "--json", ...files.slice(0, Math.ceil(files.length / 10)));
  report(`jq extracting the calls from ${Math.round(megabytes)} MB`, megabytes / jq.seconds, "MB/s");
  report(`Sayso judging them (${whole.start.match(/\d+/)} calls)`, megabytes / whole.seconds, "MB/s");
  report("Sayso against jq", jq.seconds / whole.seconds, "times", { atLeast: 10 });
  report("Peak memory", whole.megabytes, "MB");
  report("Peak memory on a tenth of the files", tenth.megabytes, "MB");
  report("sayso suggest on the same", (await timed(machine, 3, SAYSO, "suggest", folder)).seconds, "s");
});

await benchmark("Simulation: 1,000,000 calls under two policies, with every change listed", async (machine) => {
  const policies = ["--policy", save(machine, "new.json", DRAFT), "--against", save(machine, "old.json", STARTER)];
  const { seconds, megabytes, start } = await timed(machine, 3, SAYSO, "simulate", "--json", ...policies, saveCalls(machine, 1_000_000));
  assert.match(start, /^\{"calls":1000000,/);
  report("Time", seconds, "s", { atMost: 5 });
  report("Peak memory", megabytes, "MB", { atMost: 300 });
});

if (corpus()) {
  await benchmark("Suggestions: shell commands left to a person, with 25 rules from the other half", async (machine) => {
    const [calls, middle] = [corpus(), corpus().length / 2];
    const leftAfter = async (isSeen) => {
      const [policy] = await machine.json(["suggest", "--max", "25", save(machine, "seen.jsonl", calls.filter(isSeen))]);
      const unseen = save(machine, "unseen.jsonl", calls.filter((call, n) => !isSeen(call, n) && call.name === "Bash"));
      const { effects, calls: commands } = await simulate(machine, "--policy", save(machine, "policy.json", policy), unseen);
      return (100 * (effects.ask + effects.inherit)) / commands;
    };
    const random = [];
    for (let seed = 0; seed < 20; seed++) random.push(await leftAfter((_, n) => createHash("sha256").update(`${seed} ${n}`).digest()[0] % 2));
    report("Rules from a random half, median of 20", median(random), "%", { atMost: 25 });
    report("The worst of the 20", Math.max(...random), "%", { atMost: 25 });
    const halves = { "every other call": (_, n) => n % 2, "the first half": (_, n) => n < middle, "the second half": (_, n) => n >= middle };
    for (const [name, isSeen] of Object.entries(halves)) report(`Rules from ${name}`, await leftAfter(isSeen), "%", { atMost: 25 });
  });
}

/** Runs in the page: from a change of the text to the frame that shows other figures. */
async function timeEdit(text) {
  const headline = () => document.querySelector(".sim-effects").textContent;
  const [before, started] = [headline(), performance.now()];
  await new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (headline() === before) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(resolve));
    });
    observer.observe(document.querySelector(".sim-result"), { characterData: true, childList: true, subtree: true });
    document.execCommand("insertText", false, text);
  });
  return performance.now() - started;
}

await benchmark("Simulation: 100,000 calls in the window", async (machine, scope) => {
  const calls = saveCalls(machine, 100_000);
  save(machine, "home/.claude/projects/calls.jsonl", readFileSync(calls));
  rmSync(calls);
  const desktop = await Desktop.start();
  const window = await Window.open(desktop, machine);
  scope.after(() => window.kill().then(() => desktop.stop()));
  const started = performance.now();
  await window.goTo("Simulate");
  await window.find(".sim-headline", "100,000 past calls");
  report("From the click to the first figures", (performance.now() - started) / 1000, "s");
  const times = [];
  for (let round = 0; round < 15; round++) {
    await window.click(".cm-content");
    await window.press("ctrl+a");
    const draft = { ...DRAFT, version: round + 2, default: round % 2 ? "inherit" : "ask" };
    times.push(await window.evaluate(timeEdit, JSON.stringify(draft, null, 2)));
  }
  report("From an edit to its figures, median", median(times), "ms", { atMost: 200 });
  report("The slowest of 15", Math.max(...times), "ms");
});
