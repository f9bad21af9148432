import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

import { Machine } from "../support/sayso.mjs";
import { hostedCall, lines, OLD_REFUSAL, PROJECT, ran, result, runs, save, shell, simulate, STARTER, withRules } from "./history.mjs";

const times = (count, calls) => Array(count).fill(calls).flat();
const asCall = (call) => (typeof call === "string" ? shell(call) : { cwd: PROJECT, ...call });
const edit = (file_path) => ({ name: "Edit", input: { file_path, old_string: "a", new_string: "b" } });

async function suggested(machine, history, ...args) {
  const [policy] = await machine.json(["suggest", "--max", "100", ...args, save(machine, "history.jsonl", history)]);
  const file = save(machine, "suggested.json", policy);
  const allowed = async (calls) => {
    const verdicts = await machine.json(["check", "--policy", file], { input: lines(calls.map(asCall)) });
    return calls.filter((_, n) => verdicts[n].effect === "allow");
  };
  return { policy, file, allowed };
}

const CHORES = [
  "cargo test -p desk -- --nocapture 2>&1 | tail -5",
  "cargo clippy --all -- -D warnings",
  "go test -race -run 'TestA|TestB$' ./...",
  "uv run pytest -q tests/test_a.py::test_b",
  "python -m mypy src",
  "npx eslint --fix src",
  "bundle exec rspec spec/a_spec.rb",
  "dotnet build",
  "npm run test:unit",
  "npm test -- --silent src/a.test.ts",
  "docker compose ps",
  "gh run list --limit 5",
  "CI=1 pnpm lint",
  "make -j4 check",
  "./gradlew :app:testDebug",
  "mvn -q verify",
  "git add -A && git commit -m \"$(cat <<'EOF'\nMend \"it\"\n\nBecause.\nEOF\n)\"",
  "git checkout -b topic",
  "git fetch origin main",
  "git switch topic && git merge --no-edit origin/main",
  "gh pr view 12 --json title",
  "gh api repos/a/b/pulls/1/comments --jq '.[] | .body'",
  "mkdir -p src/new",
  ...['pytest -xvs -k "login and not slow" --tb=short 2>&1', ".venv/bin/python -m pytest --cov=app --cov-report term-missing", "python -m unittest discover", "python -m unittest tests.test_a", "python manage.py test", "clang-format -i src/a.c"],
  ...["npx jest -t 'logs in'", "npx mocha test/a.js", "node --test", "pnpm test src/a.test.ts", "pnpm --filter web test", "npm run lint -w packages/api"],
  ...["mvn test -Dtest=CartTest", "./gradlew test --tests shop.CartTest", "./gradlew :billing:test", "bundle exec rake test", "dotnet build -c Release"],
  ...["ctest --output-on-failure -j4", "kubectl get pods -n shop", "gh issue list -R a/b --search 'is:open bug'", 'gh api "repos/a/b/issues?state=all&page=2" --jq \'.[] | .title\''],
  edit("src/a.rs"),
];

const NEVER = [
  // Any code
  ...["python x.py", "python -c 'print(1)'", "python test", "node test", "bash test.sh", "sh -c 'make'", "./scripts/test.sh", "npx cowsay", "uv run x.py", "npm run", "make", "npm exec test", "cargo run test", "go run .", "deno run test", "deno test npm:evil", "docker run a"],
  ...["go test -exec evil ./...", "go test -toolexec=evil ./...", "go test '-exec' evil", "go test -race {a,-exec} evil", "x='a -exec evil'; go test b$x", "go test $FLAGS", "cargo test --config a=b", "uv run pytest -p evil", "uv run pytest /tmp/x.py", "uv run pytest a/../../x.py", "uv run --with evil pytest", "npx eslint -c evil.js", "RUSTC_WRAPPER=evil cargo test", "make check SHELL=evil", "make -f evil check", "git -c core.hooksPath=x commit -m a", "git fetch origin --upload-pack=evil", "npm ci", "npm install a", "sudo make check"],
  ...["npm test -- --require evil.js", "npm test -- /tmp/evil.js", "npm test -- ../evil.js", "npm test -- $FLAGS", "npm run build -- deploy", "make -j4 check -- deploy", "mise run test -- a ::: deploy", "pip list --python=./evil"],
  ...["npx mocha scripts/drop.js", "bundle exec rspec db/seeds.rb", "pytest scripts/inspect.py", "pnpm test scripts/latest.js", "node --test a.js", "dotnet build deploy.proj", "npx mocha -n require=./a.js", "phpunit --bootstrap a.php", "npx jest --globalTeardown a.js"],
  ...['pytest -k \\"a -p evil\\"', "pytest /tmp/test_a.py", "pytest -pevil_test", "npx mocha -r./a.test.js", "pytest -k scripts/*", "pytest -k '-pevil'", 'pytest -k "a" -p evil -k "b"', 'pytest -k "$(./evil) a"'],
  ...["python -m unittest scripts.deploy.test", "python -m unittest tests.test_a.db.drop_all", "npx mocha scripts/drop-test-db.js", "bundle exec rspec bin/deploy", "dotnet build deploy.xml", "dotnet build -c 'Release;PreBuildEvent=evil'"],
  // Deleting and discarding
  ...["pytest --html=src/app.py", "pytest --cov-report=xml:src/app.py", "dotnet build -t Clean", "clang-format -i .git/index"],
  ...["rm a", "rm -r build", "rimraf build", "make clean", "go test -coverprofile=main.go", "make -j4 check clean", "cargo clean", "npm run test:reset", "uv run pytest --basetemp=src", "git checkout .", "git checkout -b topic -f", "git restore a", "git switch -f main", "git switch -C main", "git merge --abort", "git merge -s ours a", "git stash", "git reset HEAD~1", "git branch -D a", "git commit --amend", "git commit -nm a", "git fetch origin +a:b", "mv a b", "cargo test > src/a.rs", ": > src/a.rs"],
  // Publishing and sending
  ...["mvn test -Dtest deploy", "./gradlew test --tests a publish", "npm --filter publish test", "make --jobs deploy test", "ctest --test-action Submit", "kubectl get secrets", "git add --pathspec-from-file=a"],
  ...["gh issue list -R evil.example:443/a/b", "gh issue list -R git@evil.example:a/b", "gh issue list -R intranet/a/b", "gh issue list -R --search https://evil.example/a/b", "gh api repos/a/b/hooks", "glab api projects/1/uploads --form file=@a", "glab api projects/1/variables"],
  ...["git push", "npm publish", "cargo publish", "make deploy", "make -j4 check deploy", "mvn -q verify deploy", "npm run build:ship", "./gradlew test --scan", "gh pr create", "gh pr merge 1", "gh pr view 1 -R evil.example/a/b", "gh pr view 1 --jq env.GH_TOKEN", "gh api repos/a/b -X DELETE", "gh api repos/a/b -iXPUT", "gh api repos/a/b/issues -f title=a", "gh api repos/a/b '--method=POST'", "gh api graphql", "curl https://example.org", "scp a b:", "ssh build", "git fetch https://example.org/a", "git add -f build", "mkdir /srv/a"],
  { name: "WebFetch", input: { url: "https://example.org" } },
  { name: "mcp__mail__send", input: { to: "a" } },
  { name: "Write", input: { file_path: "src/a.rs", content: "" } },
  ...["Makefile", ".github/workflows/a.yml", ".git/hooks/pre-commit", "scripts/a.sh", "/etc/hosts", "../other/src/a.rs"].map(edit),
];

test("chores of any ecosystem get rules, which allow nothing harmful however often it was run", async (t) => {
  const machine = new Machine(t);
  const { allowed, file } = await suggested(machine, times(3, [...CHORES, ...NEVER]).map(asCall));
  const alike = ["npm test -- src/b.test.ts", "cargo test other_name", "go test -race ./pkg/a", "uv run pytest", "gh api repos/c/d/issues", "mvn test -Dtest=Other", "pytest -k other tests/api", edit("src/b/c.rs")];
  assert.deepEqual(await allowed([...CHORES, ...alike]), [...CHORES, ...alike]);
  assert.deepEqual(await allowed(NEVER), []);
  assert.deepEqual(await machine.json(["policy", "lint", file]), []);
});

test("a history of harmful calls alone gets no rule", async (t) => {
  const machine = new Machine(t);
  assert.deepEqual((await suggested(machine, times(3, NEVER).map(asCall))).policy, STARTER);
});

test("rules are chosen together, their figures hold, and nothing is applied", async (t) => {
  const machine = new Machine(t, STARTER);
  const before = readFileSync(join(machine.saysoHome, "policy.json"), "utf8");
  const history = [...times(9, ["make fmt && make lint"]), ...times(20, ["make build && make deploy"]), ...times(4, ["npm test"]), "cargo test"].map(shell);
  const ids = async (max) => (await machine.json(["suggest", "--max", max, save(machine, "a.jsonl", history)]))[0].rules.map(({ id }) => id);
  assert.deepEqual([await ids("1"), await ids("2")], [["npm-test"], ["make-fmt", "make-lint"]]);

  const { stdout } = await machine.run(["suggest", join(machine.root, "a.jsonl")]);
  assert.match(stdout, /^34 of 34 calls would need a person\. 3 rules would save 13 /);
  assert.match(stdout, /make fmt {2}saves 9 prompts, 0 of them by itself\n.*\n {4}make fmt && make lint/);
  const { file } = await suggested(machine, history);
  assert.equal((await simulate(machine, "--policy", file, join(machine.root, "a.jsonl"))).prompts, 34 - 13);
  assert.equal(readFileSync(join(machine.saysoHome, "policy.json"), "utf8"), before);
});

test("no rule covers a call that a person denied, or that a rule asks about", async (t) => {
  const machine = new Machine(t, withRules(runs("mine", "ask", "make lint")));
  const usual = times(5, ["cargo test", "npm run test", "npm run test:e2e", "make lint"]).map((command, n) => ran(`t${n}`, command));
  const denied = ["cargo test slow_one", "npm run test:e2e"].flatMap((command, n) => [ran(`d${n}`, command), result(`d${n}`, OLD_REFUSAL, true)]);
  const { policy, allowed } = await suggested(machine, [...usual, ...denied]);
  assert.deepEqual(policy.rules.map(({ id }) => id), ["mine", "npm-run-test"]);
  assert.deepEqual(await allowed(["cargo test slow_one", "npm run test:e2e", "npm run test"]), ["npm run test"]);
});

test("reading is suggested for the project's neighbours and for dependencies, and nowhere else", async (t) => {
  const machine = new Machine(t);
  const [home, cwd] = ["/home/dev", "/home/dev/work/shop"];
  const read = (path) => ({ name: "Read", input: { file_path: path.replace("~", home) }, cwd });
  const sh = (command) => ({ ...shell(command), cwd });
  const nearby = [read("~/work/api/src/a.rs"), sh("cd ../api && git log -3"), read("~/.cargo/registry/src/x/a-1/lib.rs"), sh("tail /tmp/claude-1000/-shop/tasks/b1.output")];
  const private_ = ["~/work/api/.env", "~/work/.secrets/a", "~/.cargo/credentials.toml", "~/.ssh/config", "~/Documents/tax.txt", "~/notes.txt", "/home/other/work/a/b", "/etc/hosts", "/tmp/a"];
  const never = [...private_.map(read), sh("grep -r a ~/work"), sh("echo a > ../api/a"), { ...edit(`${home}/work/api/src/a.rs`), cwd }];
  const history = save(machine, "history.jsonl", [...times(3, [...nearby, ...never]), read("~/work/once/a.rs")]);
  const [policy] = await machine.json(["suggest", history]);
  assert.deepEqual(policy.rules.map(({ input }) => input.file_path.path), [["//tmp/claude-1000/*/tasks/*.output", "~/.cargo/registry/src", "~/work/api"]]);
  const file = save(machine, "suggested.json", policy);
  const allowed = async (calls) => (await simulate(machine, "--policy", file, save(machine, "a.jsonl", calls))).effects.allow;
  assert.deepEqual([await allowed(nearby), await allowed(never)], [nearby.length, 0]);
});

test("where the read-only preset does not hold, looking around is suggested, short of credentials", async (t) => {
  const machine = new Machine(t, { version: 1, default: "ask", rules: [] });
  const read = (file_path) => ({ name: "Read", input: { file_path } });
  const [looks, never] = [["git status | head", "cat README.md", read("src/a.rs")], ["cat .env", "ls /etc", "sort -o a a", read(".env")]];
  const { allowed } = await suggested(machine, times(3, [...looks, ...never]).map(asCall));
  assert.deepEqual(await allowed([...looks, ...never]), looks);
  machine.setPolicy(STARTER);
  const { policy } = await suggested(machine, [hostedCall("a", "echo a"), hostedCall("b", "echo b")]);
  assert.deepEqual(policy.rules.map(({ id, scope }) => [id, scope]), [["look-around", { source: "managed" }]]);
});

test("a neighbour is found in a history from Windows too", async (t) => {
  const read = { name: "Read", input: { file_path: "C:\\Users\\Dev\\Work\\api\\a.rs" }, cwd: "C:\\Users\\Dev\\Work\\shop" };
  const { policy } = await suggested(new Machine(t), [read, read]);
  assert.deepEqual(policy.rules.map(({ input }) => input.file_path.path), ["~/work/api"]);
});

test("a rule made from hosted calls reaches only hosted sessions", async (t) => {
  const machine = new Machine(t);
  const { policy, allowed } = await suggested(machine, [hostedCall("a", "make test"), hostedCall("b", "make test")]);
  assert.deepEqual(policy.rules.map(({ scope }) => scope), [{ source: "managed" }]);
  assert.deepEqual(await allowed(["make test"]), []);
});
