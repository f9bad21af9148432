// The stand-in is only worth testing against if the vendor's own client takes it for the real thing.
import assert from "node:assert/strict";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";

import { ManagedServer, agent } from "../support/managed-server.mjs";

async function start(t, quirks) {
  const server = await ManagedServer.start(quirks);
  t.after(() => server.close());
  const client = new Anthropic({ baseURL: server.url, apiKey: server.key, authToken: null });
  return { server, client, sessions: client.beta.sessions };
}

async function all(pages) {
  const items = [];
  for await (const item of pages) items.push(item);
  return items;
}

const confirmation = (id, result, more) => ({ type: "user.tool_confirmation", tool_use_id: id, result, ...more });

test("the SDK pages through sessions, newest first, with its filters", async (t) => {
  const { server, client, sessions } = await start(t);
  const finished = server.addFinished(45);
  const running = server.addSession({ agent: agent({ id: "agent_other" }) });
  finished[0].archive();
  const ids = async (query) => (await all(sessions.list(query))).map((session) => session.id);

  assert.deepEqual(await ids(), [running, ...finished.slice(1).reverse()].map((session) => session.id));
  assert.deepEqual(await ids({ statuses: ["running", "rescheduling"] }), [running.id]);
  assert.deepEqual(await ids({ agent_id: "agent_other" }), [running.id]);
  assert.equal((await ids({ include_archived: true, order: "asc" }))[0], finished[0].id);
  assert.equal((await sessions.retrieve(finished[0].id)).status, "terminated");
  assert.equal((await client.beta.agents.retrieve("agent_other")).name, "Release bot");
});

test("the SDK follows the documented confirmation flow over a stream with split UTF-8", async (t) => {
  const { server, sessions } = await start(t, { splitsUtf8: true, heartbeatMs: 5, pageSize: 2 });
  const session = server.addSession();
  const stream = await sessions.events.stream(session.id);
  const id = session.call("bash", { command: "echo é😀" });

  const seen = [];
  for await (const event of stream) {
    seen.push(event);
    if (event.type === "session.status_running") break;
    if (event.stop_reason?.type !== "requires_action") continue;
    const events = event.stop_reason.event_ids.map((waiting) => confirmation(waiting, "deny", { deny_message: "No." }));
    assert.equal((await sessions.events.send(session.id, { events })).data[0].processed_at, null);
  }

  assert.deepEqual(seen[0].input, { command: "echo é😀" });
  assert.equal(seen.at(-2).tool_use_id, id);
  assert.match(seen.at(-2).content[0].text, /rejected.*No\.$/);
  assert.deepEqual(await all(sessions.events.list(session.id)), seen.filter((event) => event.processed_at));
  const idle = await all(sessions.events.list(session.id, { types: ["session.status_idle"], order: "desc" }));
  assert.deepEqual(idle.map((event) => event.stop_reason.event_ids), [[id]]);
});

test("the SDK's tool runner runs a custom tool only once it is confirmed", async (t) => {
  const { server, sessions } = await start(t);
  const session = server.addSession();
  const allowed = session.call("refund", { amount: 1 }, { kind: "custom" });
  const denied = session.call("refund", { amount: 2 }, { kind: "custom" });
  await sessions.events.send(session.id, { events: [confirmation(denied, "deny"), confirmation(allowed, "allow")] });
  session.idle({ type: "requires_action", event_ids: [allowed] });
  const ran = [];
  const refund = { name: "refund", input_schema: { type: "object" }, parse: (input) => input, run: (input) => String(ran.push(input)) };

  const results = () => session.log.filter(({ event }) => event.type === "user.custom_tool_result");
  for await (const call of sessions.events.toolRunner(session.id, { tools: [refund] })) if (call && results().length) break;

  assert.deepEqual(ran, [{ amount: 1 }]);
  assert.deepEqual(results().map(({ event }) => event.custom_tool_use_id), [allowed]);
});

test("the SDK reads a subagent's thread", async (t) => {
  const { server, sessions } = await start(t);
  const session = server.addSession();
  const thread = session.addThread(agent({ name: "Researcher" }));
  const id = session.call("bash", { command: "ls" }, { thread, permission: "allow" });

  assert.equal((await sessions.threads.retrieve(thread.id, { session_id: session.id })).agent.name, "Researcher");
  const events = await all(sessions.threads.events.list(thread.id, { session_id: session.id }));
  assert.deepEqual(events.map((event) => event.tool_use_id ?? event.id), [id, id]);
});

test("the SDK turns refusals into its own errors, and retries what it should", async (t) => {
  const { server, client, sessions } = await start(t);
  const session = server.addSession();
  const ran = session.call("bash", { command: "ls" }, { permission: "allow" });

  await assert.rejects(sessions.events.send(session.id, { events: [confirmation(ran, "allow")] }), Anthropic.BadRequestError);
  await assert.rejects(sessions.retrieve("sesn_missing"), Anthropic.NotFoundError);
  await assert.rejects(client.withOptions({ apiKey: "wrong" }).beta.sessions.list(), Anthropic.AuthenticationError);
  server.inject({ status: 429, headers: { "retry-after-ms": "5" } });
  server.inject({ status: 529, headers: { "retry-after-ms": "5" } });
  assert.equal((await sessions.retrieve(session.id)).id, session.id);
  assert.equal(server.count("session", session), 3);
});
