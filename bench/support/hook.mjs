// What the benchmarks of the hook share: a policy of a real size, inputs, and the timing of whole processes.
import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { REPO, SAYSO } from "../../tests/support/sayso.mjs";
import { corpus, options } from "./measure.mjs";

const COMMANDS = [
  "git status",
  "ls -la src",
  "cargo test --workspace 2>&1 | tail -20",
  "grep -rn 'fn main' src | head -5",
  "git diff --stat && git log --oneline -5",
  "cat README.md",
];

/** The presets, with the rules of `--settings` or else 330 made-up ones, and `more` made-up ones. */
export async function usePolicyOfRules(machine, more = 0) {
  const madeUp = Array.from({ length: 330 + more }, (_, n) => ({
    id: `rule-${n}`,
    effect: ["allow", "allow", "ask", "deny"][n % 4],
    tool: "Bash",
    input: { command: { runs: n === 0 ? "cargo test *" : `tool${n % 60} verb${n} *` } },
  }));
  const imported = options.settings && JSON.parse((await machine.run(["policy", "import", resolve(options.settings)])).stdout);
  const rules = imported ? [...imported.rules, ...madeUp.slice(330)] : madeUp;
  machine.setPolicy({ version: 1, default: "inherit", include: ["read-only", "secrets", "destructive"], rules });
}

/** Claude Code's input for each shell command: up to 500 from across `--calls`, or a few everyday ones. */
export function hookInputs(machine) {
  const real = corpus()?.filter((call) => call.name === "Bash").map((call) => call.input.command);
  const commands = real?.filter((_, n) => n % Math.ceil(real.length / 500) === 0) ?? COMMANDS;
  return commands.map((command) => hookInput(machine, "Bash", { command }));
}

/** `<N>` stands where the call's id needs a number of its own. */
export const hookInput = (machine, tool_name, tool_input) =>
  JSON.stringify({
    session_id: "5b1c7d0e-93a4-4c1f-8a57-2f6e0c9d41b3",
    transcript_path: join(machine.home, "transcript.jsonl"),
    cwd: machine.project,
    permission_mode: "default",
    hook_event_name: "PreToolUse",
    tool_name,
    tool_input,
    tool_use_id: "toolu_<N>",
  });

export const hookContender = (machine, name = "Sayso") => ({
  name,
  argv: [SAYSO, "hook", "claude-code"],
  env: { ...machine.env, CLAUDE_PROJECT_DIR: machine.project, CLAUDE_CODE_SESSION_ATTENDED: "1" },
});

/** Runs the contenders in turns, and returns each with its `times` in milliseconds. */
export async function race(machine, contenders, inputs, rounds) {
  const timer = join(REPO, "bench/support/time_processes.py");
  const { code, stdout, stderr } = await machine.spawn("python3", [timer], { input: { contenders, inputs, rounds } }).done;
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout).map(({ times, failures, output }, n) => {
    assert.equal(failures, 0, `${contenders[n].name} failed. Its first output: ${output}`);
    return { name: contenders[n].name, times };
  });
}
