// Hosted connections in the real window.
import assert from "node:assert/strict";
import { test } from "node:test";

import { agent, toolset } from "../support/managed-server.mjs";
import { until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { Hosted, policy } from "./hosted.mjs";

const open = useDesktop();
const SUBMIT = "dialog button[type=submit]:enabled";

test("a workspace is connected, shows its catch-up and the rules that cannot fire, and is removed", async (t) => {
  const machine = await Hosted.start(t, { policy: policy([{ id: "no-fetch", effect: "deny", tool: "WebFetch" }]) });
  const { server } = machine;
  const asks = { permission_policy: { type: "always_ask" } };
  const configs = [{ name: "bash", ...asks }, { name: "edit", permission_policy: { type: "auto" } }, { name: "write", enabled: false }];
  server.defaultAgent = agent({ tools: [toolset("always_allow", configs), { type: "mcp_toolset", mcp_server_name: "tracker" }] });
  const finished = server.addFinished(120);
  const stuck = server.inject({ route: "history", session: finished[0], hang: true, times: Infinity });
  const window = await open(machine);

  await window.button("Connect a hosted session");
  await window.click("dialog label", "Everything");
  await window.fill("Base URL", server.url);
  await window.fill("API key", server.key);
  await window.click(SUBMIT);
  await window.find("dialog .notice", "The rule no-fetch can never fire on WebFetch (always allowed).");
  const table = Object.fromEntries((await window.texts(".agent-tools tr")).map((row) => row.split(/\s*\t\s*/)));
  assert.deepEqual(
    [table.Bash, table.Edit, table.Write, table.WebFetch, table["tracker · any other tool"]],
    ["Asks", "Auto", "Off", "Runs", "Asks"],
  );
  assert.match((await window.texts(".mended"))[0], /name: web_fetch\s+permission_policy:\s+type: always_ask/);
  await window.screenshot("hosted-tools");
  await window.checkAccessibility();
  await window.press("Escape");

  await window.find(".catch-up", "119 of 120");
  await window.find(".empty", "Calls may be missing");
  await window.screenshot("hosted-catch-up");
  await window.checkAccessibility();
  stuck.times = 0;
  server.dropConnections();
  await window.gone(".catch-up");
  await window.find(".empty", "Nothing waits for you");

  await window.goTo("Settings");
  await window.find(".card-row .badge", "Live");
  await window.find(".card-row", "Some of your rules can never fire here");
  await window.screenshot("hosted-settings");
  await window.checkAccessibility();
  assert.ok(!(await window.evaluate(() => document.documentElement.outerHTML)).includes(server.key));
  await window.button("Change the key or the mode");
  await window.click("dialog label", "Enforce");
  await window.click(SUBMIT);
  await window.find("dialog", "some rules cannot fire");
  await window.press("Escape");
  await window.gone("dialog");
  await window.find(".card-row", "Enforcing");
  await window.click(".card-row button[aria-label=Disconnect]");
  await window.click("dialog button", "Disconnect");
  await window.gone("button[aria-label=Disconnect]");
  assert.deepEqual(await machine.json(["connections"]), []);
});

test("an expired key raises a notification and is not taken for an empty queue, until a new one is entered", async (t) => {
  const machine = await Hosted.start(t);
  await machine.connect("--all", "--enforce");
  const window = await open(machine);
  await machine.caughtUp();
  await window.find(".empty", "Nothing waits for you");

  machine.server.key = "sk-ant-renewed";
  const { body } = await until("the notification", () => window.desktop.notifications().find(({ summary }) => summary.includes("do not reach")));
  assert.match(body, /all sessions.*has expired/);
  await window.find(".banners .notice", "Calls from all sessions do not reach the queue.");
  await window.find(".empty", "Calls may be missing");
  await window.screenshot("hosted-refused");
  await window.checkAccessibility();

  await window.button("Enter a new key");
  await window.fill("API key", machine.server.key);
  await window.screenshot("hosted-new-key");
  await window.click(SUBMIT);
  await window.gone(".banners .notice");
  await until("the notification to go", async () => (await window.desktop.notificationsShown()) === 0);
  assert.deepEqual((await machine.json(["connections"])).map(({ connection }) => connection.mode), ["enforce"]);
  machine.server.addSession().call("bash", { command: "make deploy" });
  await window.find("[role=option]", "make deploy");
});

test("a call shows its context and then its result, and its session can be interrupted", async (t) => {
  const machine = await Hosted.start(t);
  const session = machine.server.addSession({ title: "Release 4.2" });
  await machine.connect("--session", session.id);
  const window = await open(machine);
  const thread = session.addThread(agent({ name: "Deployer" }));
  session.userSays("Ship the release.");
  session.agentSays("The tests pass, so I will deploy.", thread);
  const deploy = session.call("bash", { command: "make deploy" }, { thread });

  await window.select("make deploy");
  for (const text of ["Release 4.2", "Deployer", "Ship the release.", "The tests pass, so I will deploy."]) await window.find(".call-body", text);
  await machine.decide("approve", deploy);
  await window.select("make deploy");
  await window.find(".tool-result", "ran bash");
  await window.screenshot("hosted-result");

  const rollback = session.call("bash", { command: "make rollback" });
  await window.select("make rollback");
  await window.button("Interrupt…");
  await window.find("dialog", "Release 4.2");
  await window.screenshot("hosted-interrupt");
  assert.equal(session.waiting.size, 1);
  await window.click("dialog .danger");
  assert.match((await machine.settled(rollback)).context.delivery.why, /interrupted/);
  await window.gone("[data-approve]");
  assert.deepEqual(session.posted.map((event) => event.tool_use_id), [deploy]);
});
