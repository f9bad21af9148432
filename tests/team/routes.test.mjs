// Every route and every operation, with every role and with no token.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import https from "node:https";
import { join } from "node:path";
import test from "node:test";
import { REPO, until } from "../support/sayso.mjs";
import { heldCall, SharedDesk, teamPolicy } from "./team.mjs";

const ROLES = ["nobody", "agent", "reviewer", "admin"];
const source = (file) => readFileSync(join(REPO, "src-tauri/crates", file), "utf8");

async function withKeys(t) {
  const desk = await SharedDesk.open(t);
  const keys = { nobody: undefined, other: await desk.key("other", "agent") };
  for (const role of ROLES.slice(1)) keys[role] = await desk.key(role, role);
  return { desk, keys };
}

test("each route answers each role as documented", async (t) => {
  const { desk, keys } = await withKeys(t);
  const upload = () => ({ machine: "m", calls: [heldCall()] });
  // The statuses for no token, an agent, a reviewer and an admin. `{id}` is another member's waiting call.
  const table = [
    ["GET /health", [200, 200, 200, 200]],
    ["GET /sign-in", [200, 200, 200, 200]],
    ["POST /v1/sign-in", [401, 401, 401, 401], () => ({ code: "guess" })],
    ["POST /v1/join", [401, 401, 401, 401], () => ({ invite: keys.admin, machine: "m" })],
    ["GET /", [401, 403, 200, 200]],
    ["GET /assets/{name}", [401, 403, 404, 404]],
    ["GET /metrics", [401, 200, 200, 200]],
    ["GET /v1/me", [401, 200, 200, 200]],
    ["POST /v1/sign-out", [401, 200, 200, 200]],
    ["GET /v1/calls", [401, 200, 200, 200]],
    ["POST /v1/calls", [401, 200, 200, 200], upload],
    ["GET /v1/calls/{id}", [401, 404, 200, 200]],
    ["POST /v1/calls/{id}/decision", [401, 403, 200, 200], () => ({ outcome: "allow" })],
    ["POST /v1/calls/{id}/extension", [401, 403, 200, 200]],
    ["GET /v1/events", [401, 200, 200, 200]],
    ["GET /v1/page-events", [401, 403, 200, 200]],
    ["POST /v1/ops/{name}", [401, 403, 200, 200], () => ({})],
  ];
  const declared = [...source("server/src/routes.rs").matchAll(/\.route\(\s*"(.+?)",(.+)/g)];
  const routes = declared.flatMap(([, path, handlers]) => [...handlers.matchAll(/\b(get|post|put|delete|patch|any)\(/g)].map(([, method]) => `${method.toUpperCase()} ${path}`));
  assert.deepEqual(table.map(([route]) => route).sort(), routes.sort());

  for (const [route, statuses, body] of [...table, ["GET /elsewhere", [401, 404, 404, 404]], ["DELETE /v1/calls", [401, 405, 405, 405]]]) {
    for (const [index, role] of ROLES.entries()) {
      const id = await desk.hold(keys.other);
      const [method, path] = route.replace("{id}", id).replace("{name}", "status").split(" ");
      const reply = await desk.open(method, path, { token: keys[role], body: body?.(), headers: { "sayso-protocol": "1" } });
      reply.destroy();
      assert.equal(reply.statusCode, statuses[index], `${route} as ${role}`);
      assert.equal(reply.headers["x-frame-options"], "DENY");
      assert.match(reply.headers["content-security-policy"], /frame-ancestors 'none'/);
      const { ending } = (await desk.http("GET", `/v1/calls/${id}`, { token: keys.admin })).body.entry;
      assert.equal(ending?.actor, route.endsWith("decision") && index > 1 ? `user:${role}` : undefined);
    }
  }
});

test("each operation of the window is refused, unless it is named for that role", async (t) => {
  const { desk, keys } = await withKeys(t);
  const id = await desk.hold(keys.other);
  const text = JSON.stringify(teamPolicy([], 2));
  const trial = await desk.http("POST", "/v1/ops/team_try_policy", { token: keys.admin, body: { text } });
  const call = (await desk.show(id)).context.call;
  const open = {
    status: ["reviewer", {}],
    queue: ["reviewer", {}],
    search: ["reviewer", { text: "push", also: [] }],
    timeline: ["reviewer", { source: "ask", session_id: "other/test", limit: 5 }],
    call: ["reviewer", { id: call }],
    rule: ["reviewer", { id: call }],
    hosted_sequel: ["reviewer", { id: call }],
    documents: ["reviewer", { id: call }],
    history: ["reviewer", {}],
    history_index: ["reviewer", {}],
    history_overview: ["reviewer", {}],
    verify_history: ["reviewer", {}],
    extend: ["reviewer", { approval_id: id }],
    decide: ["reviewer", { approval_ids: [id], outcome: "deny" }],
    team_viewing: ["reviewer", { approval_id: id }],
    team_members: ["reviewer", {}],
    team_history: ["reviewer", {}],
    team_sign_in: ["reviewer", {}],
    team_policy: ["reviewer", {}],
    team_try_policy: ["admin", { text }],
    team_push_policy: ["admin", { text, replaces: trial.body.replaces }],
    team_invite: ["admin", { name: "new", role: "agent" }],
    team_revoke: ["admin", { name: "new" }],
  };
  const operations = [...source("api/src/operations.rs").matchAll(/^\s+(?:Review|Manage|Machine) (\w+)\(/gm)].map(([, name]) => name);
  assert.ok(operations.includes("doctor") && Object.keys(open).every((name) => operations.includes(name)));
  for (const name of new Set([...Object.keys(open), ...operations])) {
    const [least, body] = open[name] ?? [undefined, {}];
    for (const [index, role] of ROLES.entries()) {
      const expected = role === "nobody" ? 401 : least && index >= ROLES.indexOf(least) ? 200 : 403;
      assert.equal((await desk.http("POST", `/v1/ops/${name}`, { token: keys[role], body })).status, expected, `${name} as ${role}`);
    }
  }
});

test("an agent's token reaches no other member's call, and approves none of its own", async (t) => {
  const { desk, keys } = await withKeys(t);
  const stream = await desk.events(keys.agent);
  const theirs = heldCall("git push secret");
  await desk.hold(keys.other, theirs);
  const send = (call) => desk.send(keys.agent, call);
  const ending = (channel) => ({ status: "approved", actor: "user:admin", channel, decided_at: theirs.at });
  const taken = await send({ ...theirs, entry: { ...theirs.entry, ending: ending("terminal") } });
  assert.deepEqual([taken.calls, taken.refused.length], [[], 1]);

  for (const channel of ["terminal", "platform", "cli"]) {
    const own = { ...heldCall("deploy x"), session: { source: "claude-code", id: "s" }, context: { requester: { member: "admin", machine: "m" } } };
    const [held] = (await send({ ...own, entry: { ...own.entry, approved_by: ["user:admin"] } })).calls;
    assert.deepEqual([held.context.requester.member, held.entry.approved_by, held.entry.verdict.reviewers], ["agent", [], { count: 2, not_requester: true }]);
    assert.equal((await send({ ...own, entry: { ...own.entry, ending: ending(channel) } })).calls[0].entry.ending.status, "expired");
  }
  assert.equal((await send(heldCall("wipe all"))).calls[0].entry.ending.status, "denied");

  const own = await desk.hold(keys.agent);
  const replay = await desk.events(keys.agent, { headers: { "last-event-id": "0" } });
  for (const { calls } of [stream, replay]) {
    await until("its own call", () => calls.some((call) => call.entry.id === own));
    assert.ok(calls.every((call) => call.context.requester.member === "agent"));
  }
  assert.deepEqual((await desk.http("GET", "/v1/calls", { token: keys.agent })).body.map((call) => call.entry.id), [own]);
  assert.equal((await desk.show(theirs.entry.id)).approval.status, "pending");
});

test("a stream resumes after a cut and a restart", async (t) => {
  const { desk, keys } = await withKeys(t);
  const first = await desk.events(keys.reviewer);
  const [seen, decided] = [await desk.hold(keys.agent), await desk.hold(keys.agent)];
  await until("both calls", () => first.calls.length >= 2);
  first.close();
  const missed = await desk.hold(keys.agent);
  await desk.kill();
  await desk.ok("deny", decided);
  await desk.serve();
  const second = await desk.events(keys.reviewer, { headers: { "last-event-id": first.lastId } });
  const live = await desk.hold(keys.agent);
  await until("the live call", () => second.calls.some((call) => call.entry.id === live));
  const states = new Map(second.calls.map(({ entry }) => [entry.id, entry.ending?.status ?? "pending"]));
  assert.deepEqual([seen, decided, missed].map((id) => states.get(id)), [undefined, "denied", "pending"]);
});

test("a browser's cookie serves this page alone", async (t) => {
  const { desk, keys } = await withKeys(t);
  const [browser, id] = [await desk.browser(keys.reviewer), await desk.hold(keys.agent)];
  const approve = async (headers) => (await desk.http("POST", `/v1/calls/${id}/decision`, { headers, body: { outcome: "allow" } })).status;
  assert.equal(await approve({ cookie: browser.cookie }), 403);
  assert.equal(await approve({ ...browser, origin: "https://127.0.0.1:1" }), 403);
  assert.equal(await approve({ ...browser, "sec-fetch-site": "same-site" }), 403);
  assert.equal((await desk.http("POST", "/v1/ops/team_invite", { headers: browser, body: { name: "x", role: "admin" } })).status, 403);
  assert.equal((await desk.http("POST", "/v1/ops/team_sign_in", { headers: browser, body: {} })).status, 400);
  assert.equal(await approve({ ...browser, origin: desk.url, "sec-fetch-site": "same-origin" }), 200);
  assert.equal((await desk.show(id)).context.channel, "browser");
  await desk.http("POST", "/v1/sign-out", { headers: browser });
  assert.equal(await approve(browser), 401);
});

test("a request that began before its token was revoked does nothing", async (t) => {
  const { desk, keys } = await withKeys(t);
  const id = await desk.hold(keys.agent);
  const bodies = {
    [`/v1/calls/${id}/decision`]: { outcome: "allow" },
    "/v1/ops/team_invite": { name: "admin", role: "admin" },
    "/v1/calls": { machine: "m", calls: [heldCall()] },
  };
  const begun = Object.entries(bodies).map(async ([path, body]) => {
    const text = JSON.stringify(body);
    const headers = { authorization: `Bearer ${keys.admin}`, expect: "100-continue", "content-length": text.length };
    const request = https.request(desk.url + path, { method: "POST", agent: desk.agent, headers });
    await once(request, "continue");
    return async () => (await once(request.end(text), "response"))[0].resume().statusCode;
  });
  const endings = await Promise.all(begun);
  await desk.ok("team", "revoke", "admin");
  assert.deepEqual(await Promise.all(endings.map((end) => end())), [401, 401, 401]);
  assert.deepEqual((await desk.json(["queue"])).map((entry) => entry.id), [id]);
});

test("a key that expires signs no browser in, which would outlast it", async (t) => {
  const desk = await SharedDesk.open(t);
  const token = await desk.ok("team", "key", "guest", "--role", "reviewer", "--expires-in", "1h");
  const { status, body } = await desk.http("POST", "/v1/ops/team_sign_in", { token, body: {} });
  assert.equal(status, 403);
  assert.match(body.message, /expires/);
});
