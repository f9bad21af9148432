// Traces everyday hook calls, and writes the linker script that gathers the functions they ran. See scripts/lay-out-hook.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { REPO, SAYSO } from "../../tests/support/sayso.mjs";
import { hookContender, hookInput } from "./hook.mjs";
import { benchmark } from "./measure.mjs";

const SCRIPT = join(REPO, "src-tauri/src/bin/sayso/hook-layout.ld");
const PERMISSIONS = {
  allow: ["Bash(npm test:*)", "Bash(git add *)", "Bash(git commit *)", "Bash(make lint)", "Bash(gh * view *)", "Edit(/src/**)", "Read(~/work/**)", "Edit(//tmp/**)", "WebFetch(domain:docs.rs)", "WebFetch(domain:*.GitHub.com)", "WebFetch(domain:127.0.0.1)", "WebFetch(domain:[::1])", "mcp__notes", "WebSearch"],
  ask: ["Bash(git push *)", "Edit(*.lock)"],
  deny: ["Bash(git commit * --amend *)", "Bash(curl * | sh)", "Bash(sudo *)", "Read(.env*)", "Read(~/.ssh/**)", "Edit(**/*.pem)"],
};
const COMMANDS = [
  "git status", "git diff --stat && git log --oneline -5", "git show HEAD:src/a.rs | head -40", "git branch -a", "git push -u origin topic",
  "git add -A && git commit -m \"$(cat <<'EOF'\nMend it\nEOF\n)\"", "git checkout -b topic", "ls -la src/ 2>/dev/null || echo none",
  "cat README.md | wc -l", "grep -rn 'fn main' src --include='*.rs' | head -5", "rg -l TODO | sort | uniq", "sed -n '1,20p' src/a.rs",
  "find . -name '*.ts' -not -path './node_modules/*' | xargs grep -l a", "npm test -- a 2>&1 | tail -20", "make lint && make test", "cd src && cargo test -p a 2>&1 | grep -E 'FAIL|ok'",
  "CI=1 timeout 60 pytest -q tests/", "python3 -c 'print(1)'", "gh pr view 1 --json title --jq '.title'", "mkdir -p out && cp a out/", "rm -f out/a",
  'for f in src/*.rs; do echo "$f"; done', "cat > /tmp/a.txt <<EOF\nhi\nEOF", "jq .name package.json", "awk '{print $1}' a.txt", "# Look\ntail -n 5 ~/work/a.log",
];
const OTHER_CALLS = [
  ["Read", { file_path: "src/a.rs", limit: 20 }],
  ["Edit", { file_path: "src/a.rs", old_string: "a\n", new_string: "b\n" }],
  ["Write", { file_path: "docs/a.md", content: "# A\n".repeat(500) }],
  ["Grep", { pattern: "fn main", path: "src", glob: "*.rs" }],
  ["Glob", { pattern: "**/*.ts" }],
  ["WebFetch", { url: "https://docs.rs/a", prompt: "Read it" }],
  ["mcp__notes__list", { page: 1 }],
  ["TodoWrite", { todos: [{ content: "A", status: "pending" }] }],
];
// Constants have no names to trace, so these objects' are gathered whole.
const CONSTANTS_OF = ["std", "core", "alloc", "sayso_policy", "sayso_desk", "sayso_agents", "serde_json", "brush_parser", "rusqlite", "blake3", "memchr", "url", "idna"]
  .map((name) => `*.${name}-*`)
  .concat("*sqlite3.o");
/** Functions are grouped by the share of calls that run them, so that a usual call touches few pages. */
const TIERS = [0, 0.1, 0.3, 0.8];

/** For each function, the share of the calls that ran it. */
async function trace(machine) {
  const settings = join(machine.root, "settings.json");
  // Long lists take other ways through sorting and hashing.
  const many = Array.from({ length: 100 }, (_, n) => `Bash(tool${n} wipe *)`);
  writeFileSync(settings, JSON.stringify({ permissions: { ...PERMISSIONS, deny: [...PERMISSIONS.deny, ...many] } }));
  const imported = JSON.parse((await machine.run(["policy", "import", settings])).stdout);
  machine.setPolicy({ ...imported, include: ["read-only", "secrets", "destructive"] });
  const [{ argv, env }, traced, shares] = [hookContender(machine), join(machine.root, "trace"), new Map()];
  const calls = [...COMMANDS.map((command) => ["Bash", { command }]), ...OTHER_CALLS];
  const input = (call, n) => hookInput(machine, ...call).replace("<N>", n);
  await machine.spawn(argv[0], argv.slice(1), { env, input: input(calls[0], "first") }).done;
  for (const [n, call] of calls.entries()) {
    const options = ["--tool=callgrind", "--demangle=no", "--compress-strings=no", "--separate-recs=1", `--callgrind-out-file=${traced}`];
    const { code, stderr } = await machine.spawn("valgrind", [...options, ...argv], { env, input: input(call, n) }).done;
    assert.equal(code, 0, stderr);
    for (const name of new Set(readFileSync(traced, "utf8").match(/(?<=^fn=).*/gm))) shares.set(name, (shares.get(name) ?? 0) + 1 / calls.length);
  }
  return shares;
}

/** A section's name without the hashes that change from build to build. */
const lasting = (section) => section.replace(/17h[0-9a-f]{16}E.*/, "17h*").replace(/(?<=\._R.*?)(\.llvm\.\d+)?$/, "*");

function gathered(shares) {
  // Equal functions are merged, so a traced name need not be its section's.
  const symbols = execFileSync("nm", [SAYSO], { encoding: "utf8", maxBuffer: Infinity }).matchAll(/^0*(\w+) \w (.*)$/gm);
  const shareAt = new Map([...symbols].filter(([, , name]) => shares.has(name)).map(([, address, name]) => [address, shares.get(name)]));
  const tiers = new Map();
  for (const [, address, file, section] of readFileSync(`${SAYSO}.map`, "utf8").matchAll(/^ *(\w+) .* (\S+):\((\.text\.\S+)\)$/gm)) {
    if (!shareAt.has(address)) continue;
    // Without its hash a generic function's name is the same in every crate, so the pattern names the crate too.
    const crate = file.match(/\.(\w+)-[0-9a-f]{16}\./)?.[1];
    const pattern = `${crate ? `*.${crate}-*` : "*"}(${lasting(section)})`;
    tiers.set(pattern, Math.max(tiers.get(pattern) ?? 0, TIERS.findLastIndex((least) => shareAt.get(address) >= least)));
  }
  return [...tiers].sort((left, right) => left[1] - right[1] || (left[0] < right[0] ? -1 : 1)).map(([pattern]) => pattern);
}

await benchmark("Tracing the hook", async (machine) => {
  const code = [...gathered(await trace(machine)), "*blake3*(.text .text.*)", "*crt*.o(.text)"];
  const constants = CONSTANTS_OF.map((file) => `${file}(.rodata .rodata.*)`);
  const section = (name, lines, place) => `SECTIONS { ${name}.hook : {\n${lines.join("\n")}\n} } INSERT ${place} ${name};\n`;
  writeFileSync(SCRIPT, `/* Written by scripts/lay-out-hook. */\n${section(".rodata", constants, "BEFORE")}${section(".text", code, "AFTER")}`);
  console.log(`  ${code.length} patterns in ${SCRIPT}`);
});
