import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Hosted } from "../managed/hosted.mjs";
import { Claude, bash } from "../support/claude.mjs";
import { Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { ask, hold, policy, waitingIds } from "./calls.mjs";
import { checkLooks } from "./looks.mjs";

const open = useDesktop();
const policyText = (machine) => readFileSync(join(machine.saysoHome, "policy.json"), "utf8");
const effectOf = async (machine, command) => (await machine.json(["check", command]))[0].effect;

async function remember(window, text, ...choices) {
  await window.select(text);
  await window.button("Remember");
  await window.find(".remember");
  for (const choice of choices) await window.click("dialog label", choice);
}

async function confirm(window) {
  await window.find("dialog [aria-busy=false]");
  await window.button("and remember");
  await window.gone("dialog[open]");
}

test("a grant answers its own session's calls, is listed, and ends when it is revoked", async (t) => {
  const machine = new Machine(t, policy([], { include: ["read-only"] }));
  await hold(machine, "refused", "npm run build --prod");
  await machine.json(["deny", "refused"]);
  const first = await hold(machine, "first", "npm run build --watch | tail -5");
  const second = await hold(machine, "second", "npm run build");
  await hold(machine, "elsewhere", "npm run build --other", { session: "other" });
  const window = await open(machine);
  await window.shown("--watch");
  await window.press("r");
  await window.find(".candidates input:focus");
  assert.deepEqual(await window.texts(".candidates code"), ["npm run build --watch", "npm run build *", "npm run *"]);
  await window.press("Down");
  await window.find("dialog .notice", "A person once denied 1 call that this would approve");
  await window.find("[data-covers=past]", "npm run build --prod");
  assert.deepEqual(await window.texts("[data-covers=waiting] code"), ["npm run build"]);
  await checkLooks(window, "remember");
  const late = await hold(machine, "late", "npm run build --late");
  await window.find("dialog [data-approve][aria-disabled=false]", "Approve 2 calls");
  await window.press("ctrl+Return");
  assert.deepEqual([(await first.answer()).effect, (await second.answer()).effect], ["allow", "allow"]);
  assert.deepEqual(await waitingIds(machine), ["elsewhere", late.entry.tool_use_id], "only what was listed is answered");

  const [grant] = await machine.json(["grants"]);
  assert.equal((await ask(machine, "next", "npm run build -q").answer()).rule_id, grant.id);
  const [line] = await machine.json(["log", "-n", "1"]);
  assert.deepEqual([line.effect, line.granted_by], ["allow", (await machine.show("first")).decision.actor]);
  await hold(machine, "chained", "npm run build && npm publish");

  await window.goTo("Grants");
  await window.find(".grant", "Bash: npm run build *");
  await checkLooks(window, "grants");
  await window.button("Revoke");
  await window.find(".empty", "No grant holds");
  await hold(machine, "again", "npm run build -q");
});

test("an edited rule is saved for the repository and its worktrees, and the file keeps its form", async (t) => {
  const written = '{\r\n\t"version": 4,   "default": "ask",\r\n\t"rules": [\r\n\t\t{"id":"x","effect":"deny","tool":"x"}\r\n\t]\r\n}';
  const machine = new Machine(t, written);
  const git = async (...args) => assert.equal((await machine.spawn("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args]).done).code, 0);
  await git("init");
  await git("commit", "--allow-empty", "-m", "start");
  const call = await hold(machine, "one", "make lint");
  const window = await open(machine);
  await remember(window, "make lint", "This repository");
  await window.fill("Runs", "make check");
  await window.find("dialog .notice", "would not decide this call");
  assert.ok(await window.has("dialog [data-approve][aria-disabled=true]"));
  await window.fill("Runs", "make l*");
  await confirm(window);
  assert.equal((await call.answer()).effect, "allow");

  const rule = `{ "id": "allow-make-l", "effect": "allow", "tool": "Bash", "input": { "command": { "runs": "make l*" } }, "scope": { "project": "${machine.project}" } }`;
  assert.equal(policyText(machine), written.replace('"version": 4', '"version": 5').replace('"x"}', `"x"},\r\n\t\t${rule}`));
  await git("worktree", "add", join(machine.root, "later"));
  const effectIn = async (folder) => (await machine.json(["check", "make link"], { cwd: join(machine.root, folder) }))[0].effect;
  assert.deepEqual([await effectIn("project"), await effectIn("later"), await effectIn("home")], ["allow", "allow", "ask"]);
});

test("what a preset or an ask rule holds takes an exception, and a rule that names reviewers takes none", async (t) => {
  const asks = (id, runs, more) => ({ id, effect: "ask", tool: "Bash", input: { command: { runs } }, ...more });
  const rules = [asks("pushes", "git push *"), asks("two", "deploy *", { reviewers: { count: 1 } })];
  const machine = new Machine(t, policy(rules, { include: ["destructive"] }));
  const push = await hold(machine, "push", "git push --force origin scratch");
  await hold(machine, "deploy", "deploy now");
  const window = await open(machine);
  await remember(window, "deploy now");
  await window.find("dialog .notice", "names its reviewers");
  assert.ok(!(await window.has(".candidates")));
  await window.press("Escape");

  await remember(window, "git push");
  assert.deepEqual((await window.texts(".patterns label")).sort(), ["Except from destructive/rewrite-remote", "Except from pushes", "Runs"]);
  assert.deepEqual(await window.texts("[aria-label='Where it holds'] label"), ["Everywhere"]);
  await window.screenshot("remember-exception");
  await confirm(window);
  assert.equal((await push.answer()).effect, "allow");
  assert.equal(await effectOf(machine, "git push --force origin scratch"), "allow");
  assert.equal(await effectOf(machine, "git push --force origin main"), "ask");
});

test("a denial is remembered for a time or for good, with its message", async (t) => {
  const machine = new Machine(t, policy());
  const fetch = await hold(machine, "fetch", { url: "https://tracker.example/a", prompt: "Read" }, { name: "WebFetch" });
  await hold(machine, "publish", "npm publish --tag next");
  const window = await open(machine);
  await remember(window, "tracker.example", "Deny", "For a time", "This host");
  await window.fill("Message for the agent", "Use the mirror.");
  await window.screenshot("remember-deny");
  await confirm(window);
  assert.match((await fetch.answer()).message, /Use the mirror/);
  const again = () => [{ url: "https://tracker.example/b" }, { name: "WebFetch", session: "other" }];
  assert.match((await ask(machine, "again", ...again()).answer()).message, /grant_.*Use the mirror/);
  const [grant] = await machine.json(["grants"]);
  assert.equal(Date.parse(grant.expires_at) - Date.parse(grant.created_at), 3_600_000);
  await machine.json(["grants", "revoke", grant.id]);
  assert.equal((await machine.run(["grants", "revoke", grant.id])).code, 1);
  await hold(machine, "third", ...again());

  await remember(window, "npm publish", "Deny", "Everywhere", "With any arguments");
  await confirm(window);
  assert.equal(await effectOf(machine, "cd x && npm publish"), "deny");
});

test("a grant answers the prompt that Claude Code raises in spite of an allow", async (t) => {
  const machine = new Machine(t, policy([{ id: "dirs", effect: "allow", tool: "Bash", input: { command: { runs: "mkdir *" } } }], { default: "inherit" }));
  const claude = await Claude.on(machine, [bash("t1", "mkdir one"), bash("t2", "mkdir two")], { settings: { permissions: { ask: ["Bash(mkdir *)"] } } });
  const window = await open(machine);
  await claude.interactive();
  await machine.pending("t1");
  await remember(window, "mkdir one", "With any arguments");
  assert.deepEqual(await window.texts("[aria-label='Where it holds'] label"), ["This session", "For a time"]);
  await confirm(window);
  assert.equal((await claude.result("t2")).is_error, false);
  assert.ok(claude.made("one") && claude.made("two"));
  const [[line], [grant]] = [await machine.json(["log", "-n", "1"]), await machine.json(["grants"])];
  assert.deepEqual([line.input.command, line.rule_id, line.actor, line.approval_id], ["mkdir two", grant.id, grant.actor, null]);
});

test("a grant for a hosted session reaches that session alone", async (t) => {
  const machine = await Hosted.start(t);
  const [mine, other] = [await machine.watchedSession({ title: "Mine" }), await machine.watchedSession({ title: "Other" })];
  const rotate = (session, command) => {
    const id = session.call("bash", { command });
    session.block();
    return id;
  };
  const verdictOn = (id) => until("a verdict", () => mine.verdicts.get(id));
  const first = rotate(mine, "logrotate -f a");
  const window = await open(machine);
  await remember(window, "logrotate", "For a time", "With any arguments");
  await confirm(window);
  assert.equal((await verdictOn(first)).result, "allow");
  assert.equal((await verdictOn(rotate(mine, "logrotate -f b"))).result, "allow");
  await machine.pending(rotate(other, "logrotate -f c"));
});
