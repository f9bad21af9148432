// The MCP gate and hosted sessions on a shared desk.
import assert from "node:assert/strict";
import test from "node:test";
import { allowingAllBut, connect, EVERYTHING, gated, nextInQueue, textOf } from "../mcp/support.mjs";
import { ManagedServer } from "../support/managed-server.mjs";
import { until } from "../support/sayso.mjs";
import { SharedDesk } from "./team.mjs";

test("the MCP gate's held call survives the server's restart", async (t) => {
  const desk = await SharedDesk.open(t, { policy: allowingAllBut(["ask", "echo"]) });
  const [dev, ann] = await Promise.all([desk.member("dev", "agent"), desk.member("ann", "reviewer")]);
  const client = await connect(dev, gated("--", EVERYTHING, "stdio"));
  const result = client.callTool({ name: "echo", arguments: { message: "hello" } });
  const { id } = await nextInQueue(ann);
  await desk.kill();
  await desk.serve();
  await ann.ok("approve", id);
  assert.match(textOf(await result), /hello/);
  await until("the tool's reply in the team's record", async () => (await ann.show(id)).context.delivery?.state === "delivered");
});

test("a hosted session that the shared desk watches is answered by it alone", async (t) => {
  const platform = await ManagedServer.start();
  t.after(() => platform.close());
  const session = platform.addSession();
  const watch = async (machine) => {
    const connected = await machine.run(["connect", "managed", "--base-url", platform.url, "--session", session.id], { env: { ANTHROPIC_API_KEY: platform.key } });
    assert.equal(connected.code, 0, connected.stderr);
  };
  const desk = await SharedDesk.open(t);
  await watch(desk);
  const allowAll = { version: 1, default: "inherit", rules: [{ id: "all", effect: "allow", tool: "Bash", scope: { source: "managed" } }] };
  const [ann, bob] = await Promise.all([desk.member("ann", "reviewer", { policy: allowAll }), desk.member("bob", "reviewer")]);
  await watch(ann);
  ann.start(["serve"]);
  await until("both watchers", () => session.streams.size === 2);

  const [unruled, deploy] = [session.call("bash", { command: "make" }), session.call("bash", { command: "deploy x" })];
  session.block();
  await until("Ann's own log", async () => (await ann.json(["log"])).filter((row) => row.reason_code === "shared_desk").length === 2);
  await ann.ok("deny", (await ann.pending(unruled)).id);
  const { id } = await ann.pending(deploy);
  await ann.ok("approve", id);
  await bob.ok("approve", id);
  await until("both answers", () => session.posted.length >= 2);
  assert.deepEqual(session.posted.map((event) => [event.tool_use_id, event.result]), [[unruled, "deny"], [deploy, "allow"]]);
});
