// An Agent SDK callback that a rule decides, through the packages as they are installed.
import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { installPackages, PYTHON } from "../tests/sdk/install.mjs";
import { policy, rule } from "../tests/support/records.mjs";
import { REPO, SAYSO } from "../tests/support/sayso.mjs";
import { benchmark, median, report } from "./support/measure.mjs";

const ROUNDS = 500;

await benchmark(
  "SDK callback that a rule decides, median",
  async (machine) => {
    const installed = await installPackages(machine);
    const env = { ...machine.env, SAYSO_BIN: SAYSO, PYTHONPATH: installed };
    const event = { hook_event_name: "PreToolUse", session_id: "s1", cwd: machine.project, tool_name: "Bash", tool_input: { command: "make test" } };

    // A program that uses the package has loaded the SDK too, and its size matters wherever it starts a process.
    await import("../tests/node_modules/@anthropic-ai/claude-agent-sdk/sdk.mjs");
    const { withSayso } = await import(pathToFileURL(join(installed, "node_modules/sayso/dist/index.js")));
    const [callback] = withSayso({}).hooks.PreToolUse[0].hooks;
    Object.assign(process.env, env);
    const times = [];
    for (let round = 0; round < ROUNDS; round++) {
      const started = performance.now();
      const answer = await callback({ ...event, tool_use_id: `node-${round}` }, undefined, {});
      times.push(performance.now() - started);
      assert.equal(answer.hookSpecificOutput.permissionDecision, "allow");
    }
    report("TypeScript, first call", times[0], "ms");
    report("TypeScript", median(times), "ms", { atMost: 5 });

    const python = machine.spawn(PYTHON, [join(REPO, "bench/support/time_callback.py")], { env, input: { event, rounds: ROUNDS } });
    const { code, stdout, stderr } = await python.done;
    assert.equal(code, 0, stderr);
    report("Python", median(JSON.parse(stdout)), "ms", { atMost: 5 });
  },
  policy(rule("allow", "^make test$")),
);
