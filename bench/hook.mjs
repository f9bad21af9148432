// A hook call that a rule decides, as a whole process with its log row, beside /bin/true and the peers.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { SAYSO } from "../tests/support/sayso.mjs";
import { openApp } from "./support/app.mjs";
import { hookContender, hookInputs, race, usePolicyOfRules } from "./support/hook.mjs";
import { benchmark, median, options, percentile, report } from "./support/measure.mjs";

function peers(machine) {
  const installed = (path) => join(process.env.SAYSO_PEERS, path);
  const rules = join(machine.root, "peer.rules");
  writeFileSync(rules, 'prefix_rule(pattern = ["git", "status"], decision = "allow")\n');
  const codex = execFileSync("find", [installed("node_modules/@openai/"), "-type", "f", "-name", "codex"], { encoding: "utf8" });
  const given = options.peer.map((peer) => {
    const [name, command] = peer.split(/=(.*)/s);
    return { name, argv: command.split(" ") };
  });
  return [
    ...given,
    { name: "Codex execpolicy check", argv: [codex.split("\n")[0], "execpolicy", "check", "--rules", rules, "--", "<COMMAND>"], every: 5 },
    { name: "cc-safety-net", argv: [installed("node_modules/.bin/cc-safety-net"), "hook", "--claude-code"], every: 10 },
    { name: "nah from PyPI", argv: [installed("venv/bin/python"), "-m", "nah.hook"], every: 10 },
  ].map((peer) => ({ ...peer, env: machine.env }));
}

async function compare(machine, title, { timesTrue, timesFaster }) {
  console.log(` ${title}`);
  const contenders = [{ name: "/bin/true", argv: ["/bin/true"], env: machine.env }, hookContender(machine), ...peers(machine)];
  const [floor, sayso, ...others] = await race(machine, contenders, hookInputs(machine), 500);
  for (const { name, times } of [floor, sayso, ...others]) report(`${name}, median`, median(times), "ms");
  report("Sayso, 99th percentile", percentile(sayso.times, 0.99), "ms");
  report("Sayso against /bin/true", median(sayso.times) / median(floor.times), "times", { atMost: timesTrue });
  const fastestPeer = Math.min(...others.map(({ times }) => median(times)));
  report("The fastest peer against Sayso", fastestPeer / median(sayso.times), "times", { atLeast: timesFaster });
  const [newest] = await machine.json(["log", "-n", "1"]);
  assert.ok(newest, `${SAYSO} logged nothing`);
}

await benchmark("The Claude Code hook", async (machine) => {
  await usePolicyOfRules(machine);
  const repository = join(machine.project, ".git");
  execFileSync("git", ["init", "--quiet", machine.project], { env: machine.env });
  await compare(machine, "In a git repository, app closed", { timesFaster: 1 });
  await openApp(machine);
  await compare(machine, "In a git repository, app open", { timesTrue: 3, timesFaster: 2 });
  if (options.large) {
    await usePolicyOfRules(machine, 9 * 330);
    await compare(machine, "The same with ten times the rules", {});
    await usePolicyOfRules(machine);
  }
  execFileSync("rm", ["-r", repository]);
  await compare(machine, "Outside a repository, app open", { timesTrue: 3, timesFaster: 1 });
});
