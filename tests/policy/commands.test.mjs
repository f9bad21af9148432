// `sayso check` and `sayso policy`, on a real disk.
import assert from "node:assert/strict";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { jsonLines, Machine } from "../support/sayso.mjs";

const runs = (id, effect, pattern, more) => ({ id, effect, tool: "Bash", input: { command: { runs: pattern } }, ...more });
const policyOf = (...rules) => ({ version: 1, default: "inherit", rules });

function write(machine, name, content) {
  const path = join(machine.project, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  return path;
}

const effectOf = async (machine, ...args) => (await machine.json(["check", ...args]))[0].effect;

test("check explains a command part by part", async (t) => {
  const { stdout } = await new Machine(t).run(["check", "ls && git push -f"]);
  assert.match(stdout, /^ask .*destructive\/rewrite-remote.*\n {2}allow +ls .*\n {2}ask +git push -f /);
});

test("links, globs and searches are followed on the disk", async (t) => {
  const machine = new Machine(t);
  write(machine, "src/a.txt", "");
  write(machine, "config/server.key", "");
  symlinkSync("config/server.key", join(machine.project, "notes"));
  symlinkSync(machine.saysoHome, join(machine.project, "desk"));
  for (const [command, effect] of [
    ["cat src/*", "allow"],
    ["cat config/*", "ask"],
    ["cat notes", "ask"],
    ["grep -r x src", "allow"],
    ["grep -r x .", "inherit"],
    ["touch desk/policy.json", "deny"],
  ]) {
    assert.equal(await effectOf(machine, command), effect, command);
  }
});

test("settings are imported, checked and exported again", async (t) => {
  const machine = new Machine(t);
  const permissions = { allow: ["Bash(make *)", "Write(src/**)"], deny: ["Read(/private/**)"] };
  const settings = write(machine, ".claude/settings.json", `\uFEFF${JSON.stringify({ permissions }, null, 2).replaceAll("\n", "\r\n")}`);
  assert.equal(await effectOf(machine, "--settings", settings, "make && ls"), "allow");
  const fromBelow = { name: "Read", input: { file_path: "../private/a" }, cwd: join(machine.project, "src") };
  assert.equal((await machine.json(["check", "--settings", settings], { input: fromBelow }))[0].effect, "deny");

  const imported = await machine.run(["policy", "import", settings]);
  assert.match(imported.stderr, /Write\(src\/\*\*\).*Left out/);
  machine.setPolicy(imported.stdout);
  assert.equal(await effectOf(machine, "make"), "allow");

  const exported = await machine.run(["policy", "export"]);
  assert.deepEqual(JSON.parse(exported.stdout).permissions.deny, ["Read(/private/**)", "Edit(/private/**)"]);
  assert.match(exported.stderr, /Bash\(make \*\): Left out: settings have no `scope`/);
});

test("lint and test fail on a finding, and say where it is", async (t) => {
  const machine = new Machine(t, policyOf(runs("make", "allow", "make *", { examples: { match: ["make a"] } })));
  assert.deepEqual([(await machine.run(["policy", "lint"])).code, (await machine.run(["policy", "test"])).code], [0, 0]);

  machine.setPolicy(policyOf(runs("python", "allow", "python *", { examples: { not_match: ["python a.py"] } })));
  const [linted, tested] = [await machine.run(["policy", "lint"]), await machine.run(["policy", "test"])];
  assert.deepEqual([linted.code, tested.code], [1, 1]);
  assert.match(linted.stdout, /policy\.json:9:16: python: .*any code/);
  assert.match(tested.stdout, /python: "python a.py": The rule matches it/);

  const settings = write(machine, "settings.json", { permissions: { deny: ["Bash(rm -rf /)*"] } });
  assert.equal(jsonLines((await machine.run(["policy", "lint", "--json", settings])).stdout)[0].code, "malformed");
});

test("diff puts loosenings first", async (t) => {
  const machine = new Machine(t, policyOf(runs("rm", "deny", "rm *")));
  const next = write(machine, "next.json", policyOf(runs("push", "ask", "git push *"), runs("rm", "ask", "rm *")));
  const changes = await machine.json(["policy", "diff", next]);
  assert.deepEqual(changes.map(({ direction, rule_id }) => `${direction} ${rule_id}`), ["loosens rm", "tightens push"]);
});

test("show lists the presets' rules, and a broken policy is an error", async (t) => {
  const machine = new Machine(t);
  assert.match((await machine.run(["policy", "show"])).stdout, /secrets\/files[^]*read-only\/commands[^]*id_rsa/);
  assert.equal((await machine.json(["policy", "schema"]))[0].title, "Sayso policy");
  machine.setPolicy('{"version": 1, "default": "ask",}');
  const shown = await machine.run(["policy", "show"]);
  assert.equal(shown.code, 1);
  assert.match(shown.stderr, /line 1, column 32: JSON allows no trailing comma/);
});
