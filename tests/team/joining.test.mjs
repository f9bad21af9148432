// Invites, runners, and how the team's policy meets a member's own.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { until } from "../support/sayso.mjs";
import { Member, RULES, SharedDesk, teamPolicy } from "./team.mjs";

const rule = (effect, runs, more) => ({ id: `${effect}-${runs.split(" ")[0]}`, effect, tool: "Bash", input: { command: { runs } }, ...more });
const effectOf = async (machine, command) => JSON.parse((await machine.run(["check", "--json", command])).stdout).effect;
/** The process id of the courier that this machine's commands started. */
const courierOf = (machine) =>
  until("the courier", () => {
    const lock = statSync(join(machine.saysoHome, "run/courier.lock"), { throwIfNoEntry: false });
    return Number(readFileSync("/proc/locks", "utf8").match(new RegExp(`WRITE (\\d+) \\S+:${lock?.ino} `))?.[1]);
  });
const opened = (invite) => JSON.parse(Buffer.from(invite.replace(/^sayso_(invite|key)_/, ""), "base64url"));

test("an invite works once, expires, pins the certificate, and no token is stored", async (t) => {
  const desk = await SharedDesk.open(t);
  const [first, second] = [new Member(t), new Member(t)];
  const invite = await desk.ok("team", "invite", "ann", "--role", "reviewer");
  assert.equal(opened(invite).fingerprint, desk.certificate.fingerprint256.replaceAll(":", "").toLowerCase());
  assert.equal((await desk.http("GET", "/v1/calls", { token: invite })).status, 401);

  const forged = Buffer.from(JSON.stringify({ ...opened(invite), fingerprint: "0".repeat(64) })).toString("base64url");
  await first.fails(["team", "join", `sayso_invite_${forged}`], /not the one that the invite names/);
  await first.fails(["team", "join", invite.slice(0, -30)], /incomplete/);
  const joins = await Promise.all([first, second].map((machine) => machine.run(["team", "join", invite])));
  assert.deepEqual(joins.map(({ code }) => code).sort(), [0, 1]);
  const [joined, refused] = joins[0].code === 0 ? [first, second] : [second, first];
  assert.match(joins.find(({ code }) => code === 0).stderr, /as ann \(reviewer\)[^]*all projects/);

  const brief = await desk.ok("team", "invite", "bob", "--expires-in", "500ms");
  await until("its expiry", async () => (await desk.json(["team", "members"])).length === 1);
  await refused.fails(["team", "join", brief], /has expired/);
  for (const file of readdirSync(desk.saysoHome).map((name) => join(desk.saysoHome, name)).filter((file) => statSync(file).isFile())) {
    assert.ok(!readFileSync(file, "latin1").includes(joined.token), file);
    assert.ok(file.endsWith("policy.json") || (statSync(file).mode & 0o77) === 0, file);
  }

  const { token } = joined;
  await joined.ok("team", "leave");
  assert.equal((await desk.http("GET", "/v1/me", { token })).status, 401);
  assert.equal(await effectOf(joined, "wipe all"), "inherit");
});

test("the stricter answer wins, and inherit is no answer", async (t) => {
  const effects = ["allow", "inherit", "ask", "deny"];
  const pairs = effects.flatMap((team) => effects.map((own) => ({ team, own, program: `x${team}${own}` })));
  const policyOf = (side) => teamPolicy(pairs.filter((pair) => pair[side] !== "inherit").map((pair) => rule(pair[side], `${pair.program} *`)));
  const desk = await SharedDesk.open(t, { policy: policyOf("team") });
  const dev = await desk.member("dev", "agent", { policy: policyOf("own") });
  await desk.kill();
  for (const { team, own, program } of pairs) {
    const expected = ["deny", "ask", "allow", "inherit"].find((effect) => [team, own].includes(effect));
    assert.equal(await effectOf(dev, `${program} it`), expected, `team ${team}, own ${own}`);
  }
  dev.setPolicy("{ broken");
  assert.equal(await effectOf(dev, "xdenyallow it"), "deny");
  writeFileSync(join(dev.saysoHome, "team.json"), "{");
  assert.match((await dev.hook("h", "xallowallow it").done).stdout, /"deny".*team\.json is damaged/);
  await dev.ok("team", "leave");
});

test("a member's own ask keeps the team's quorum", async (t) => {
  const desk = await SharedDesk.open(t);
  const dev = await desk.member("dev", "reviewer", { policy: teamPolicy([rule("ask", "deploy *", { reviewers: { count: 1 } })]) });
  dev.ask("c1", "deploy x");
  const { id } = await dev.pending("c1");
  assert.deepEqual((await dev.show(id)).context.verdict.reviewers, { count: 2, not_requester: true });
});

test("only the chosen projects are the team's", async (t) => {
  const desk = await SharedDesk.open(t);
  const dev = await desk.member("dev", "agent", { args: (machine) => ["--project", machine.project] });
  const cwd = `${dev.project}-private`;
  mkdirSync(cwd);
  const outside = dev.ask("private", "wipe mine", { cwd });
  await dev.ok("approve", (await dev.pending("private")).id);
  assert.equal((await outside.answer).effect, "allow");
  assert.equal((await dev.ask("work", "wipe ours").answer).effect, "deny");
  await dev.ok("team", "sync");
  assert.deepEqual((await desk.json(["log"])).map((row) => [row.tool_use_id, row.project]), [["work", dev.project]]);
});

test("a chosen project's worktree is the team's, wherever it lies and also once it is gone", async (t) => {
  const desk = await SharedDesk.open(t);
  const dev = await desk.member("dev", "agent", { policy: teamPolicy(), args: (machine) => ["--project", machine.project] });
  const cwd = `${dev.project}-topic`;
  for (const args of [["init"], ["-c", "user.name=Dev", "-c", "user.email=dev@example.org", "commit", "--allow-empty", "-m", "Start"], ["worktree", "add", cwd]]) {
    assert.equal((await dev.spawn("git", args).done).code, 0);
  }
  await desk.kill();
  await dev.run(["ask"], { input: { id: "topic", name: "Bash", input: { command: "wipe a" }, cwd } });
  assert.equal((await dev.spawn("git", ["worktree", "remove", cwd]).done).code, 0);
  await desk.serve();
  await dev.ok("team", "sync");
  assert.deepEqual((await desk.json(["log"])).map((row) => row.tool_use_id), ["topic"]);
});

test("a program's calls are the team's by their own project, not by their session's first", async (t) => {
  const desk = await SharedDesk.open(t);
  const dev = await desk.member("dev", "agent", { policy: teamPolicy(), args: (machine) => ["--project", machine.project] });
  const calls = { work: { cwd: dev.project }, private: { cwd: dev.home }, unnamed: {}, beside: { cwd: `${dev.project}/../home` }, away: { cwd: dev.home, project: dev.project } };
  for (const [id, place] of Object.entries(calls)) await dev.run(["ask"], { input: { id, name: "Bash", input: { command: "wipe a" }, ...place } });
  await dev.ok("team", "sync");
  assert.deepEqual((await desk.json(["log"])).map((row) => row.tool_use_id), ["away", "unnamed", "work"]);
});

test("a call of the team's cannot take the answer of a private entry with its id", async (t) => {
  const desk = await SharedDesk.open(t);
  const dev = await desk.member("dev", "agent", { policy: teamPolicy(), args: (machine) => ["--project", machine.project] });
  const from = (cwd) => ({ input: { id: "a", name: "Bash", input: { command: "git push origin" }, cwd } });
  dev.start(["ask"], from(dev.home));
  await dev.pending("a");
  assert.equal(JSON.parse((await dev.run(["ask"], from(dev.project))).stdout).reason_code, "id_reused");
});

test("a leave that fails changes nothing", async (t) => {
  const desk = await SharedDesk.open(t);
  const dev = await desk.member("dev", "agent");
  await desk.kill();
  const call = dev.ask("kept", "git push origin");
  const { id } = await dev.pending("kept");
  await dev.fails(["team", "leave"], /--force/);
  await desk.serve();
  await desk.pending("kept");
  await desk.ok("approve", id);
  assert.equal((await call.answer).effect, "allow");
});

test("a reviewer who joins again sees the calls that still wait", async (t) => {
  const desk = await SharedDesk.open(t);
  const ann = await desk.member("ann", "reviewer");
  const id = await desk.hold(await desk.key("ci", "agent"));
  const waiting = async () => (await ann.json(["queue"])).map((entry) => entry.id);
  assert.deepEqual(await waiting(), [id]);
  await ann.ok("team", "leave");
  assert.deepEqual(await waiting(), []);
  await ann.ok("team", "join", await desk.ok("team", "invite", "ann", "--role", "reviewer"));
  assert.deepEqual(await waiting(), [id]);
  await ann.ok("approve", id);
  await ann.ok("log", "verify");
});

test("a joined machine that starts a new store goes on sending its log", async (t) => {
  const desk = await SharedDesk.open(t);
  const dev = new Member(t, teamPolicy());
  await dev.ask("before", "ls private").answer;
  await dev.ok("team", "join", await desk.ok("team", "invite", "dev"));
  await dev.ask("same", "ls a").answer;
  await dev.ok("team", "sync");
  process.kill(await courierOf(dev), "SIGKILL");
  for (const file of ["sayso.db", "sayso.db-wal", "sayso.db-shm"]) rmSync(join(dev.saysoHome, file), { force: true });
  for (const id of ["first", "same"]) await dev.ask(id, "ls b").answer;
  await dev.ok("team", "sync");
  assert.deepEqual((await desk.json(["log"])).map((row) => row.tool_use_id), ["same", "first", "same"]);
});

test("a policy is tried on the team's history, versioned, logged and handed to the members", async (t) => {
  const desk = await SharedDesk.open(t);
  const [dev, ann, lead] = await Promise.all([desk.member("dev", "agent"), desk.member("ann", "reviewer"), desk.member("lead", "admin")]);
  for (const [id, command] of [["a", "wipe a"], ["b", "ls b"]]) await dev.ask(id, command).answer;
  await until("the log in the background", async () => (await desk.json(["log"])).length === 2);
  const file = join(lead.root, "policy.json");
  writeFileSync(file, `\uFEFF${JSON.stringify(teamPolicy([RULES[0], rule("allow", "wipe *")]), null, 2).replaceAll("\n", "\r\n")}`);

  await ann.fails(["team", "push-policy", file], /role reviewer may not/);
  assert.match(await lead.ok("team", "push-policy", file, "--dry-run"), /2 past calls, 1 would change and 1 be loosened[^]*deny -> allow +Bash +wipe a/);
  assert.equal(JSON.parse(await ann.ok("team", "policy")).version, 1);
  await lead.ok("team", "push-policy", file);
  await until("the new policy", async () => (await effectOf(dev, "wipe a")) === "allow");
  const [{ actor, policy_version }] = await ann.json(["team", "history"]);
  assert.deepEqual([actor, policy_version], ["user:lead", 2]);

  writeFileSync(file, '{"version": 3, "rules": [{"id": "x"}]}');
  await lead.fails(["team", "push-policy", file], /does not load/);
  const stale = await desk.http("POST", "/v1/ops/team_push_policy", { token: lead.token, body: { text: JSON.stringify(teamPolicy()), replaces: "old" } });
  assert.match(stale.body.message, /changed since the simulation/);
  desk.setPolicy("{ broken");
  await until("the doubt", async () => (await effectOf(dev, "ls b")) === "ask");
  await desk.ok("log", "verify");
});

test("runners join by the environment alone, and leave nothing unsent", async (t) => {
  const desk = await SharedDesk.open(t);
  const key = await desk.key("ci", "agent");
  const runners = [new Member(t), new Member(t)];
  runners.forEach((runner, n) => Object.assign(runner.env, { SAYSO_TEAM_KEY: key, SAYSO_TEAM_MACHINE: `job-${n}` }));
  await Promise.all(runners.flatMap((runner) => [runner.ask("same", "wipe a").answer, runner.hook("hook", "ls a").done]));
  const rows = (await desk.json(["log"])).map((row) => `${row.requester.machine} ${row.tool_use_id} ${row.effect}`);
  assert.deepEqual(rows.sort(), ["job-0 hook allow", "job-0 same deny", "job-1 hook allow", "job-1 same deny"]);
  assert.ok(!existsSync(join(runners[0].saysoHome, "secrets/team")));

  const held = runners[0].ask("held", "git push origin");
  await desk.ok("approve", (await desk.pending("held")).id);
  assert.equal((await held.answer).effect, "allow");
  assert.equal((await desk.show("held")).write_back.wrote_back, true);

  await desk.kill();
  const late = new Member(t, teamPolicy([rule("allow", "wipe *")]));
  const { code, stdout } = await late.hook("h", "wipe a", { SAYSO_TEAM_KEY: key }).done;
  assert.equal(code, 2);
  assert.match(stdout, /could not join/);
});

test("a runner that keeps its home takes each job's key and name", async (t) => {
  const desk = await SharedDesk.open(t);
  const runner = new Member(t);
  const job = async (id, key) => {
    const call = runner.ask(id, "git push origin", { env: { SAYSO_TEAM_KEY: key, SAYSO_TEAM_MACHINE: id } });
    const held = await Promise.race([desk.pending(id), call.answer.then((answer) => assert.fail(answer.message))]);
    await desk.ok("approve", held.id);
    assert.equal((await call.answer).effect, "allow");
    assert.equal((await desk.show(held.id)).context.requester.machine, id);
  };
  await job("job-1", await desk.key("ci", "agent"));
  await desk.ok("team", "revoke", "ci");
  const key = await desk.key("ci", "agent");
  await job("job-2", key);
  await job("job-3", key);
  await runner.fails(["team", "status"], /SAYSO_TEAM_KEY/);
});

test("more time, a large input and a dead courier all reach the other side", async (t) => {
  const desk = await SharedDesk.open(t);
  const [dev, ann] = await Promise.all([desk.member("dev", "agent"), desk.member("ann", "reviewer")]);
  const exact = `{"n":1.10,"big":12345678901234567890123,"text":"\\u00e9${"x".repeat(3_000_000)}"}`;
  const call = dev.start(["ask"], { input: `{"id":"large","name":"refund","input":${exact}}` });
  const { id, expires_at } = await ann.pending("large");
  assert.ok((await ann.ok("show", id, "--json")).includes(exact));

  process.kill(await courierOf(dev), "SIGKILL");
  await desk.http("POST", `/v1/calls/${id}/extension`, { token: ann.token });
  await until("the new deadline", async () => Date.parse((await dev.show(id)).approval.expires_at) === Date.parse(expires_at) + 900_000);
  await ann.ok("approve", id);
  assert.equal((await call.done).code, 0);
});

test("a backup of a busy desk is a whole desk", async (t) => {
  const desk = await SharedDesk.open(t);
  const key = await desk.key("ci", "agent");
  const held = [await desk.hold(key)];
  const backup = desk.start(["team", "backup", join(desk.root, "backup")]);
  while (backup.exitCode === null) held.push(await desk.hold(key));
  assert.equal((await backup.done).code, 0);
  await desk.fails(["team", "backup", join(desk.root, "backup")], /not empty/);

  const { fingerprint256 } = desk.certificate;
  await desk.kill();
  desk.saysoHome = desk.env.SAYSO_HOME = join(desk.root, "backup");
  await desk.serve();
  await desk.ok("log", "verify");
  const restored = (await desk.http("GET", "/v1/calls", { token: key })).body.map((call) => call.entry.id);
  assert.deepEqual(restored, held.slice(0, Math.max(1, restored.length)));
  assert.equal(desk.certificate.fingerprint256, fingerprint256);
});

test("a given certificate is served, and one that does not fit is named", async (t) => {
  const maker = new Member(t);
  const [cert, key, otherKey] = ["cert.pem", "key.pem", "other.pem"].map((name) => join(maker.root, name));
  for (const keyFile of [otherKey, key]) {
    const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=desk -addext subjectAltName=IP:127.0.0.1".split(" ");
    assert.equal((await maker.spawn("openssl", [...request, "-keyout", keyFile, "-out", cert]).done).code, 0);
  }
  await maker.fails(["serve", "--listen", "127.0.0.1:0", "--cert", cert, "--key", otherKey], /other\.pem does not fit/);
  const desk = await SharedDesk.open(t, { args: ["--cert", cert, "--key", key] });
  assert.equal((await desk.http("GET", "/health")).status, 200);
  await (await desk.member("dev", "agent")).ok("team", "status");
});

test("the usual slips with team commands are understood or named", async (t) => {
  const desk = await SharedDesk.open(t);
  const [{ expires_at }] = await desk.json(["team", "invite", "ann", "--expires-in", "7d"]);
  assert.equal(Math.round((Date.parse(expires_at) - Date.now()) / 3_600_000), 7 * 24);
  await desk.fails(["team", "invite", "ann", "--expires-in", "7"], /such as 30m/);

  const other = new Member(t);
  await other.fails(["team", "backup", join(other.root, "backup")], /no shared desk.*SAYSO_HOME/);
  await other.fails(["team", "join", await desk.key("ci", "agent"), "--machine", "m".repeat(300)], /1 to 255 bytes/);

  const [file, text] = [join(desk.root, "next.json"), '{ "version": 1,\n\n"default": "ask",   "rules": [] }'];
  writeFileSync(file, `\uFEFF${text}`, "utf16le");
  await desk.fails(["team", "push-policy", file], /save it as UTF-8/);
  writeFileSync(file, text);
  await desk.ok("team", "push-policy", file);
  assert.equal(await desk.ok("team", "policy"), text.replace("1", "2"));

  await desk.kill();
  desk.setPolicy(teamPolicy(RULES, 3));
  await desk.serve();
  assert.equal((await desk.json(["team", "history"]))[0].actor, "file:policy.json");
});
