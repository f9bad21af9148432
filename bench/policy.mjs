// The engine in process, from a call's JSON text to its verdict, beside the cedar-policy crate.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { REPO, SAYSO } from "../tests/support/sayso.mjs";
import { benchmark, corpus, median, options, percentile, report } from "./support/measure.mjs";

const example = (name) => join(dirname(SAYSO), "examples", name);
const bash = (command) => ({ name: "Bash", input: { command }, cwd: "/home/dev/shop" });

/** Without `--calls`: the commands that the starter policy is tested on. */
function testedCommands() {
  const lines = readFileSync(join(REPO, "src-tauri/crates/policy/tests/policy/data/read-only.txt"), "utf8").split("\n");
  return lines.filter((line) => /^[a-z]/.test(line)).map((line) => bash(line.replaceAll("⏎", "\n")));
}

/** Rule number `n`. Seven in ten are about commands, and half of those about programs that real calls use. */
function madeUpRule(n) {
  const effect = ["allow", "allow", "ask", "deny"][Math.floor(n / 10) % 4];
  const program = n % 2 ? ["git", "go", "npm", "cargo", "gh", "make", "docker"][n % 7] : `tool${n}`;
  const [tool, input] = [
    ["Read", { file_path: { path: `**/folder${n}/**` } }],
    ["WebFetch", { url: { domain: `host${n}.test` } }],
    [`mcp__server${n % 20}__tool${n}`, {}],
  ][n % 10] ?? ["Bash", { command: { runs: `${program} verb${n} *` } }];
  return { id: `rule-${n}`, effect, tool, input };
}

/** The nearest Cedar rule. It matches the whole text, where Sayso parses the command and resolves the path. */
function inCedar({ effect, tool, input = {} }) {
  const like = ([field, { runs, path, domain }]) => {
    const pattern = [runs ?? path ?? `*://${domain}/*`].flat()[0].replace(/:\*$/, " *").replaceAll(/\*+/g, "*");
    return `context.${field} like "${pattern.replaceAll(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  };
  const conditions = Object.entries(input).filter(([, { runs, path, domain }]) => runs ?? path ?? domain).map(like);
  const actions = [tool].flat().map((name) => `Action::"${name}"`).join(", ");
  const when = conditions.map((condition) => ` when { ${condition} }`).join("");
  return `${effect === "allow" ? "permit" : "forbid"} (principal, action in [${actions}], resource)${when};`;
}

await benchmark("The policy engine, in process", async (machine) => {
  const calls = corpus() ?? testedCommands();
  const imported = options.settings && JSON.parse((await machine.run(["policy", "import", resolve(options.settings)])).stdout).rules;
  const rules = (count, first = []) => [...first, ...Array.from({ length: count }, (_, n) => madeUpRule(n))].slice(0, count);
  const policy = (rules) => JSON.stringify({ version: 1, default: "inherit", include: ["read-only", "secrets", "destructive"], rules });

  /** Microseconds for each call. */
  function time(program, policyText, timed = calls) {
    const files = [policyText, timed.map((call) => JSON.stringify(call)).join("\n")].map((text, n) => {
      writeFileSync(join(machine.root, `input-${n}`), text);
      return join(machine.root, `input-${n}`);
    });
    return JSON.parse(execFileSync(example(program), files, { encoding: "utf8", maxBuffer: 2 ** 28 })).map((ns) => ns / 1000);
  }
  const ofShell = (times) => times.filter((_, n) => calls[n].name === "Bash");

  const sayso = time("decide", policy(rules(400, imported)));
  for (const [what, times] of [["all calls", sayso], ["shell commands", ofShell(sayso)]]) {
    report(`400 rules and the presets, ${what}, median`, median(times), "µs", { atMost: 10 });
    report(`400 rules and the presets, ${what}, 99th percentile`, percentile(times, 0.99), "µs", { atMost: 100 });
  }
  if (existsSync(example("cedar"))) {
    const cedar = time("cedar", rules(400, imported).map(inCedar).join("\n"));
    report("cedar-policy with the same 400 rules, median", median(cedar), "µs");
    report("cedar-policy against Sayso", median(cedar) / median(sayso), "times", { atLeast: 2 });
  } else {
    console.log("  cedar-policy is not built, and was not timed");
  }

  const [few, many] = [100, 10_000].map((count) => time("decide", policy(rules(count))));
  report("10,000 rules against 100, all calls, median", median(many) / median(few), "times", { atMost: 2 });
  report("10,000 rules against 100, shell commands, median", median(ofShell(many)) / median(ofShell(few)), "times", { atMost: 2 });

  for (const piece of ["ls src; ", "word ", "| cat ", '"$(ls)" ']) {
    const lengths = [100_000, 1_000_000];
    const [short, long] = time("decide", policy([]), lengths.map((length) => bash(`echo ${piece.repeat(length / piece.length)}`)));
    report(`A megabyte of \`${piece.trim()}\``, long / 1000, "ms");
    report("  against a tenth of it", long / short, "times", { atMost: 20 });
  }
});
