// A store with a long past.
import { execFileSync } from "node:child_process";
import { dirname, join, resolve } from "node:path";

import { SAYSO } from "../../tests/support/sayso.mjs";
import { options } from "./measure.mjs";

/** Fills the machine's store with chained calls, from `--calls` if it is given. Returns `{calls, rows, input_bytes}`. */
export function fill(machine, calls, pending = 0) {
  const corpus = options.calls ? [resolve(options.calls)] : [];
  return JSON.parse(execFileSync(join(dirname(SAYSO), "examples/fill"), [calls, pending, ...corpus], { env: machine.env }));
}
