// The real window under Xvfb. The first frame is read off the screen's pixels. Every other time ends when the page
// has drawn the frame that shows the result.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { DESKTOP } from "../tests/support/sayso.mjs";
import { Desktop, Window } from "../tests/support/window.mjs";
import { ask, hold, policy } from "../tests/window/calls.mjs";
import { fillDesk } from "./support/large-desk.mjs";
import { benchmark, median, options, percentile, report } from "./support/measure.mjs";

/** An empty Tauri window on the machine that docs/performance.md names. */
const EMPTY_WINDOW = { firstFrameMs: 360, megabytes: 282 };
const LOGO = { x: 19, y: 16, colour: 0x4f5ad4 };
const IDLE_SECONDS = 10;

/** Waits until the sidebar's logo is, or is no longer, in Xvfb's frame buffer, which is an XWD file. */
async function untilLogo(desktop, isWanted) {
  const file = openSync(join(desktop.folder, "Xvfb_screen0"));
  const header = Buffer.alloc(100);
  readSync(file, header, 0, 100, 0);
  const offset = header.readUInt32BE(0) + 12 * header.readUInt32BE(76) + LOGO.y * header.readUInt32BE(48) + 4 * LOGO.x;
  const pixel = Buffer.alloc(4);
  for (const deadline = Date.now() + 60_000; ; await sleep(2)) {
    readSync(file, pixel, 0, 4, offset);
    if ((pixel.readUIntLE(0, 3) === LOGO.colour) === isWanted) return closeSync(file);
    if (Date.now() > deadline) throw new Error("the window did not appear, or did not go");
  }
}

function family(pid) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
  return [pid, ...children.flatMap(family)];
}

const total = (pid, file, read) => family(pid).reduce((sum, member) => sum + read(readFileSync(`/proc/${member}/${file}`, "utf8")), 0);
const megabytes = (pid) => total(pid, "smaps_rollup", (text) => Number(text.match(/^Pss:\s+(\d+)/m)[1])) / 1024;
const cpuSeconds = (pid) => total(pid, "stat", (text) => text.split(") ")[1].split(" ").slice(11, 13).reduce((a, b) => +a + +b)) / 100;

async function startAndIdle(machine, desktop) {
  const times = [];
  for (let run = 0; run < 8; run++) {
    const started = performance.now();
    const app = spawn(DESKTOP, [], { env: { ...machine.env, ...desktop.env }, stdio: "ignore", detached: true });
    try {
      await untilLogo(desktop, true);
      if (run > 0) times.push(performance.now() - started);
      if (run < 7) continue;
      report("First frame, median of 7", median(times), "ms", { atMost: 1.5 * EMPTY_WINDOW.firstFrameMs });
      await sleep(5000);
      const before = cpuSeconds(app.pid);
      await sleep(IDLE_SECONDS * 1000);
      report("Idle, share of one core", ((cpuSeconds(app.pid) - before) / IDLE_SECONDS) * 100, "%", { atMost: 0.5 });
      report("Idle, memory of all its processes (PSS)", megabytes(app.pid), "MB", { atMost: 1.25 * EMPTY_WINDOW.megabytes });
    } finally {
      process.kill(-app.pid, "SIGKILL");
      await once(app, "exit");
      await untilLogo(desktop, false);
      await sleep(300);
    }
  }
}

/** Milliseconds from `act` until the page has drawn `selector` with `text`. Keys and clicks count from their event. */
async function timeUntil(window, selector, text, act) {
  const watch = (selector, text) => {
    let lastInput;
    for (const type of ["keydown", "click"]) addEventListener(type, ({ timeStamp }) => (lastInput = timeStamp), true);
    globalThis.drawn = new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!document.querySelector(selector)?.textContent.includes(text)) return;
        observer.disconnect();
        // A message that is posted in a frame's callback is handled once that frame is drawn.
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => resolve({ at: Date.now(), sinceInput: lastInput && performance.now() - lastInput });
        requestAnimationFrame(() => port2.postMessage(0));
      });
      observer.observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true });
    });
  };
  await window.evaluate(watch, selector, text);
  await sleep(200);
  const started = Date.now();
  await act();
  await sleep(100);
  const { at, sinceInput } = await window.evaluate(() => globalThis.drawn);
  return sinceInput ?? at - started;
}

/** In turns of ten, since no more rows than that are in view. */
async function arriveAndDecide(window, waitingBefore) {
  const [arrivals, decisions] = [[], []];
  for (let turn = 0; turn < 4; turn++) {
    // Whatever came before has been drawn by then, and is not counted against an arrival.
    await sleep(1000);
    const calls = new Map();
    while (calls.size < 10) {
      const id = `arrival-${turn}-${calls.size}`;
      // In a long queue the new row is out of view, and the count above the list is what shows it.
      const shows = waitingBefore ? [".heading .numeric", (waitingBefore + calls.size + 1).toLocaleString("en")] : [".list", id];
      arrivals.push(await timeUntil(window, ...shows, () => calls.set(id, ask(window.machine, id, `deploy ${id}`))));
    }
    if (waitingBefore) await window.fill("Search", `arrival-${turn}`);
    await window.select(`deploy arrival-${turn}-0`);
    for (const [id, child] of calls) {
      await window.shown(`deploy ${id}`);
      await window.armed();
      const answered = once(child.stdout, "data").then(() => Date.now());
      await window.evaluate(() => void setTimeout(() => ((globalThis.clicked = Date.now()), document.querySelector("[data-approve]").click()), 50));
      decisions.push((await answered) - (await window.evaluate(() => globalThis.clicked)));
    }
    if (waitingBefore) await window.fill("Search", "");
  }
  report("From starting `sayso ask` to its call on screen, 95th percentile", percentile(arrivals, 0.95), "ms", { atMost: 50 });
  report("  slowest", Math.max(...arrivals), "ms");
  report("From the click on Approve to the agent, median", median(decisions), "ms", { atMost: 20 });
}

async function workTheQueue(window, { history, pending }) {
  await window.find(`[data-call="${history + 1}"]`);
  const moves = [];
  for (let step = 2; step <= 41; step++) moves.push(await timeUntil(window, `[data-call="${history + step}"]`, "", () => window.press("j")));
  report("Moving the selection until its call is shown, median", median(moves), "ms", { atMost: 30 });
  report("  95th percentile", percentile(moves, 0.95), "ms");

  const searches = [];
  for (const text of ["service-4242", "kubectl", "git push 77", "nothing-has-this", "RELEASE", "e", "todo service-9"]) {
    await window.fill("Search", text.slice(0, -1));
    await sleep(300);
    searches.push(await timeUntil(window, `[data-searched="${text}"]`, "", () => window.type(text.at(-1))));
  }
  report("A search, median", median(searches), "ms", { atMost: 100 });
  report("  slowest", Math.max(...searches), "ms", { atMost: 100 });

  const code = (lines, word) =>
    Array.from({ length: lines }, (_, line) => `export const value${line} = compute('${line % 500 ? "abcdefghij" : word}');\n`).join("");
  const large = {
    Write: { file_path: "/tmp/large-write.ts", content: code(100_000, "new") },
    Edit: { file_path: "/tmp/large-edit.ts", old_string: code(50_000, "before"), new_string: code(50_000, "after") },
    upload: { name: "large-list", rows: Array.from({ length: 100_000 }, (_, id) => ({ id, name: `row ${id}`, tags: ["a", "b"] })) },
  };
  await window.fill("Search", "large-");
  for (const [name, input] of Object.entries(large)) {
    const { call } = (await window.machine.show((await hold(window.machine, name, input, { name })).entry.id)).context;
    const row = `[role=option][data-id="${call}"]`;
    await window.find(row);
    await sleep(1000);
    report(`Opening a 5 MB input of ${name}`, await timeUntil(window, `[data-call="${call}"]`, "", () => window.click(row)), "ms", { atMost: 200 });
  }
  for (const name of Object.keys(large)) await window.machine.json(["deny", name]);
  await window.fill("Search", "");
  await window.find(".heading .numeric", pending.toLocaleString("en"));
}

async function measure(title, size) {
  const run = async (machine) => {
    if (size) await fillDesk(machine, size);
    const desktop = await Desktop.start();
    machine.onEnd(() => desktop.stop());
    await startAndIdle(machine, desktop);
    const window = await Window.open(desktop, machine);
    if (size) await workTheQueue(window, size);
    await arriveAndDecide(window, size?.pending ?? 0);
  };
  await benchmark(title, run, policy());
}

await measure("The window, on an empty desk");
const size = { pending: options.large ? 100_000 : 10_000, history: options.large ? 10_000_000 : 1_000_000 };
await measure(`The window, with ${size.pending.toLocaleString("en")} calls waiting and ${size.history.toLocaleString("en")} in history`, size);
