// Small policies, and waiting for what the record says.
import { join } from "node:path";
import { until } from "./sayso.mjs";

/** A rule about each shell command that contains `word`. */
export const rule = (effect, word, more = {}) => ({
  id: `${effect}-${word}`,
  effect,
  tool: "Bash",
  input: { command: { pattern: word } },
  ...more,
});

export const policy = (...rules) => ({ version: 1, default: "inherit", rules });

/** Waits until the call's documents satisfy `condition`, and returns them. */
export const shown = (machine, id, condition) =>
  until(`the record of ${id}`, async () => {
    const documents = await machine.show(id);
    return condition(documents) && documents;
  });

/** Waits until it is known what became of the call's answer. */
export const settled = (machine, id) =>
  shown(machine, id, ({ context }) => context.delivery && context.delivery.state !== "sent");

/** Takes the lock by which the app says that its window is open. */
export async function pretendWindowIsOpen(machine) {
  await machine.json(["queue"]);
  const lock = join(machine.saysoHome, "run/window.lock");
  const holder = machine.spawn("flock", ["--shared", "--no-fork", lock, "sh", "-c", "echo held; exec cat"], { keepStdin: true });
  await until("the window's lock", () => holder.output.stdout);
}
