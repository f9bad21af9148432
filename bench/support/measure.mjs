// What every benchmark shares: its options, its scratch machine, and figures printed beside their targets.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { jsonLines, Machine } from "../../tests/support/sayso.mjs";

export const { values: options } = parseArgs({
  options: {
    calls: { type: "string" },
    settings: { type: "string" },
    transcripts: { type: "string" },
    peer: { type: "string", multiple: true, default: [] },
    large: { type: "boolean", default: false },
    whole: { type: "boolean", default: false },
  },
});

/** The calls of `--calls`, or `undefined`. */
export const corpus = () => options.calls && jsonLines(readFileSync(options.calls, "utf8"));

export function percentile(samples, share) {
  const sorted = [...samples].sort((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))];
}

export const median = (samples) => percentile(samples, 0.5);

const rounded = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 3 });

/** Prints a figure. One that misses `atMost` or `atLeast` makes the run exit 2. */
export function report(what, value, unit, { atMost, atLeast } = {}) {
  let verdict = "";
  if (atMost !== undefined || atLeast !== undefined) {
    const met = value <= (atMost ?? Infinity) && value >= (atLeast ?? -Infinity);
    if (!met) process.exitCode = 2;
    verdict = `target ${atMost === undefined ? `≥ ${rounded(atLeast)}` : `≤ ${rounded(atMost)}`}: ${met ? "met" : "MISSED"}`;
  }
  console.log(`  ${what.padEnd(68)} ${rounded(value).padStart(9)} ${unit.padEnd(6)} ${verdict}`.trimEnd());
}

/** Runs `measure(machine, scope)`. The rigs of the tests take `scope` where they take a test. */
export async function benchmark(title, measure, policy) {
  console.log(`\n${title}`);
  const cleanups = [];
  const scope = { after: (cleanup) => cleanups.push(cleanup) };
  try {
    await measure(new Machine(scope, policy), scope);
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}
