// A store with a long past.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { resolve } from "node:path";

import { REPO } from "../../tests/support/sayso.mjs";
import { options } from "./measure.mjs";

const BUILD_AND_RUN = ["cargo", "run", "--quiet", "--release", "--offline", "-p", "sayso-desk", "--example", "fill", "--"];

/**
 * Fills the machine's store with chained calls, from `--calls` if it is given. Returns `{calls, rows, input_bytes}`.
 * SAYSO_FILL names the desk crate's `fill` example, if it is built already.
 */
export function fill(machine, calls, pending = 0) {
  const [program, ...args] = process.env.SAYSO_FILL ? [process.env.SAYSO_FILL] : BUILD_AND_RUN;
  const corpus = options.calls ? [resolve(options.calls)] : [];
  const { status, stdout } = spawnSync(program, [...args, calls, pending, ...corpus], {
    cwd: REPO,
    env: { ...process.env, SAYSO_HOME: machine.saysoHome },
    stdio: ["ignore", "pipe", "inherit"],
  });
  assert.equal(status, 0, "the store could not be filled");
  return JSON.parse(stdout);
}
