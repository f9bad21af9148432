// Calls that wait in real `sayso ask` processes.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { until } from "../support/sayso.mjs";

export const policy = (rules = [], more = {}) => ({ version: 1, default: "ask", rules, ...more });

/** Starts a call. `input` may be a shell command, an object, or exact JSON text as `{json}`. */
export function ask(machine, id, input, { name = "Bash", session = "main" } = {}) {
  const json = typeof input === "string" ? JSON.stringify({ command: input }) : (input.json ?? JSON.stringify(input));
  const head = JSON.stringify({ id, name, session_id: session, cwd: machine.project }).slice(0, -1);
  const child = machine.start(["ask"], { input: `${head},"input":${json}}` });
  child.answer = async () => JSON.parse(await until(`the answer to ${id}`, () => child.output.stdout.match(/.*\n/)?.[0]));
  return child;
}

/** Starts a call and waits until it is in the queue, so that calls keep the order in which they are made. */
export async function hold(machine, id, input = `deploy ${id}`, options = {}) {
  const child = ask(machine, id, input, options);
  child.entry = await machine.pending(id);
  return child;
}

export async function holdAll(machine, ...ids) {
  const children = [];
  for (const id of ids) children.push(await hold(machine, id));
  return children;
}

export const waitingIds = async (machine) => (await machine.json(["queue"])).map((entry) => entry.tool_use_id);

/** Letters count as typing for a moment after a sentence, and as a stray key just after any other. */
export const letKeysRest = () => sleep(1500);

/** A press that was going to approve has done so by the end of this. */
export async function assertStillWaiting(window, ids) {
  await window.evaluate(() => new Promise((resolve) => setTimeout(resolve, 1200)));
  assert.deepEqual(await waitingIds(window.machine), ids);
}
