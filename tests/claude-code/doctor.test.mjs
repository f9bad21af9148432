import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { Claude } from "../support/claude.mjs";
import { jsonLines, Machine } from "../support/sayso.mjs";

async function findings(machine, env) {
  const { stdout } = await machine.run(["doctor", "--json"], { env });
  const ours = jsonLines(stdout).filter(({ subject }) => subject === "Claude Code");
  return ours.map(({ condition, summary }) => `${condition}: ${summary}`).join("\n");
}

test("doctor names each way in which the hooks stop working", async (t) => {
  const machine = new Machine(t);
  const { settingsFile } = new Claude(machine);
  assert.equal(await findings(machine), "note: It is not connected.");
  await machine.json(["connect", "claude-code"]);
  assert.match(await findings(machine), /^good: .*denied a trial call\.$/);
  assert.deepEqual(await machine.json(["log"]), []);

  const sound = readFileSync(settingsFile, "utf8");
  for (const [change, expected] of [
    [(settings) => delete settings.hooks.PermissionRequest, /^fault: A hook is missing/],
    [(settings) => (settings.hooks.PreToolUse[0].matcher = "Bash"), /^fault: A hook is missing/],
    [(settings) => (settings.hooks.PreToolUse[0].hooks[0].command = "/moved/sayso"), /^fault: The hook \/moved\/sayso does not work/],
    [(settings) => (settings.disableAllHooks = true), /^fault: .*settings\.json switches the hooks off/],
    [(settings) => (settings.hooks.Stop = [{ hooks: [{ type: "command", command: "true", timeout: "9" }] }]), /^fault: A Stop hook/],
  ]) {
    const settings = JSON.parse(sound);
    change(settings);
    writeFileSync(settingsFile, JSON.stringify(settings));
    assert.match(await findings(machine), expected);
  }
  writeFileSync(settingsFile, sound);

  writeFileSync(join(machine.root, "claude"), '#!/bin/sh\necho "2.1.99 (Claude Code)"\n', { mode: 0o755 });
  assert.match(await findings(machine, { PATH: machine.root }), /^fault: Version 2\.1\.99 lets a call run/);

  mkdirSync(join(machine.project, ".claude"));
  writeFileSync(join(machine.project, ".claude/settings.local.json"), '{"disableAllHooks": true}');
  assert.match(await findings(machine), /^fault: .*project\/\.claude\/settings\.local\.json switches the hooks off/);
});
