// Every kind of call, and what the reviewer is told about it.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { agent, toolset } from "../support/managed-server.mjs";
import { until } from "../support/sayso.mjs";
import { HOSTED, Hosted, policy } from "./hosted.mjs";

const auto = (type, reason_code) => ({ type: "auto", evaluated_permission: { type, ...(reason_code && { reason_code }) } });
const refund = (amount) => ({
  type: "custom",
  name: "refund",
  input_schema: { type: "object", properties: { amount }, required: ["amount"] },
  permission_policy: { type: "always_ask" },
});

describe("hosted calls", { concurrency: 3 }, () => {
  test("meet a path rule in the folder that an earlier command changed to", async (t) => {
    const shell = { id: "shell", effect: "allow", tool: "Bash", input: { command: { runs: ["cd *", "cat *"] } }, scope: HOSTED };
    const prod = { id: "prod", effect: "deny", tool: "Read", input: { file_path: { path: "config/prod.yml" } } };
    const machine = await Hosted.start(t, { policy: policy([shell, prod]) });
    const session = await machine.watchedSession();
    for (const command of ["cat prod.yml", "cd config", "cat test.yml"]) {
      assert.equal((await machine.settled(session.call("bash", { command }))).write_back.effect, "allow", command);
    }
    assert.equal((await machine.pending(session.call("bash", { command: "cat prod.yml" }))).matched_rule, "prod");
  });

  test("are logged with every form of evaluation, and only an ask is ever confirmed", async (t) => {
    const machine = await Hosted.start(t, { policy: policy([], { default: "deny" }) });
    const session = await machine.watchedSession();
    const forms = [
      ["allow", { type: "always_allow" }, "allow"],
      ["allow", auto("allow"), "allow"],
      ["allow", null, "allow"],
      ["deny", auto("deny", "high_risk"), "deny"],
      ["deny", auto("deny", "indeterminate"), "deny"],
      ["deny", null, "deny"],
      ["escalate", { type: "committee", quorum: 3 }, "inherit"],
      [null, null, "inherit"],
      ["ask", { type: "always_ask" }, "deny"],
      ["ask", auto("ask", "indeterminate"), "deny"],
      ["ask", { type: "committee" }, "deny"],
      ["ask", null, "deny"],
    ];
    const ids = forms.map(([permission, evaluation]) => session.call("bash", { command: "ls" }, { permission, evaluation }));
    const forItsOwner = session.call("refund", { amount: 1 }, { kind: "custom", permission: null });
    session.idle({ type: "requires_action", event_ids: [...session.waiting.keys(), forItsOwner] });

    for (const [index, [permission, evaluation, effect]] of forms.entries()) {
      if (permission === "ask") await machine.settled(ids[index]);
      const line = await machine.logged(ids[index]);
      assert.deepEqual(
        [line.evaluated_permission ?? null, line.evaluation ?? null, line.effect, line.actor],
        [permission, evaluation, effect, permission === "ask" ? "policy" : "platform"],
      );
    }
    assert.equal((await machine.logged(ids[3])).reason_code, "high_risk");
    assert.equal((await machine.logged(forItsOwner)).reason_code, "not_evaluated");
    assert.equal((await machine.run(["approve", ids[3]])).code, 1);
    assert.deepEqual(session.posted.map((event) => event.tool_use_id).sort(), ids.slice(8));
  });

  test("of a custom tool are checked against the schema of the agent that makes them", async (t) => {
    const machine = await Hosted.start(t, { policy: policy([{ id: "shell", effect: "allow", tool: "Bash", scope: HOSTED }]) });
    const session = await machine.watchedSession({ agent: agent({ tools: [refund({ type: "number" })] }) });
    const thread = session.addThread({ type: "inline", name: "Clerk", tools: [refund({ type: "string" })] });
    const custom = (name, input, more) => session.call(name, input, { kind: "custom", ...more });

    const invalid = [custom("refund", { amount: "5" }), custom("refund", { amount: 5 }, { thread })];
    const valid = [custom("refund", { amount: 5 }), custom("refund", { amount: "5" }, { thread }), custom("bash", {})];
    for (const id of invalid) assert.equal((await machine.settled(id)).write_back.reason_code, "schema_invalid");
    assert.equal((await machine.pending(valid[2])).tool_name, "custom:bash");
    assert.deepEqual((await machine.json(["queue"])).map((entry) => entry.tool_use_id), valid);

    session.emit({ type: "session.updated", agent: agent({ tools: [refund({ type: "boolean" })] }) });
    await machine.pending(custom("refund", { amount: true }));
  });

  test("of a subagent meet its rules too, and its own thread is read for the rest", async (t) => {
    const rule = { id: "no-writing", effect: "deny", tool: "Write", scope: { agent: "agent_researcher" } };
    const machine = await Hosted.start(t, { policy: policy([rule]) });
    const session = await machine.watchedSession();
    const thread = session.addThread(agent({ id: "agent_researcher", name: "Researcher", tools: [toolset("auto")] }));
    session.agentSays("I will delegate.");
    const refused = session.call("bash", { command: "rm -r x" }, { thread, permission: "deny", evaluation: auto("deny", "high_risk") });
    const ruled = session.call("write", { file_path: "a", content: "" }, { thread });
    session.agentSays("Let me look around.", thread);
    const held = session.call("bash", { command: "ls" }, { thread });

    assert.equal((await machine.settled(ruled)).write_back.rule_id, "no-writing");
    assert.equal((await machine.logged(refused)).subagent.id, thread.id);
    await machine.pending(held);
    assert.equal(await until("its words", async () => (await machine.show(held)).context.subagent_said), "Let me look around.");
    await machine.decide("approve", held);
    const { context, write_back } = await machine.settled(held);
    assert.deepEqual([context.subagent, context.agent_said], [{ id: thread.id, name: "Researcher" }, null]);
    assert.ok(write_back.wrote_back);
    assert.equal(session.status, "running");
    assert.deepEqual(await until("its result", async () => (await machine.show(held)).context.result), { text: "ran bash", is_error: false });

    assert.equal((await machine.run(["log", "prune", "--before", "0s"])).code, 0);
    const { result, subagent_said } = (await machine.show(held)).context;
    assert.deepEqual([result, subagent_said], [null, null]);
  });

  test("that wait while the session runs are answered in any order", async (t) => {
    const machine = await Hosted.start(t);
    const session = await machine.watchedSession({ asyncTools: true });
    const ids = ["a", "b", "c"].map((command) => session.call("bash", { command }));
    for (const id of ids.toReversed()) {
      await machine.decide("approve", id);
      assert.ok((await machine.settled(id)).write_back.wrote_back);
    }
    assert.deepEqual([...session.verdicts.keys()], ids.toReversed());
  });

  test("that cannot be read are denied, and spoil nothing after them", async (t) => {
    const machine = await Hosted.start(t);
    const session = await machine.watchedSession();
    const unreadable = {
      repeated: '{"command":"ls","command":"rm -r ."}',
      deeper: `{"a":${"[".repeat(5000)}${"]".repeat(5000)}}`,
      larger: { content: "x".repeat(17 << 20) },
      "JSON object": "[]",
    };
    for (const [cause, input] of Object.entries(unreadable)) {
      const id = session.call("bash", input);
      assert.match((await until("a denial", () => session.verdicts.get(id))).deny_message, RegExp(`invalid_input.*${cause}`));
    }
    await machine.pending(session.call("bash", { command: "ls" }));
    assert.equal(machine.server.count("stream"), 1);
  });

  test("get a deny message within the API's limit, however long the rule's is", async (t) => {
    const machine = await Hosted.start(t, { policy: policy([{ id: "long", effect: "deny", tool: "Bash", message: "€".repeat(4000) }]) });
    const session = await machine.watchedSession();
    const id = session.call("bash", { command: "ls" });
    assert.ok((await machine.settled(id)).write_back.wrote_back);
    assert.match(session.verdicts.get(id).deny_message, /^Denied by rule long.*€$/);
  });
});
