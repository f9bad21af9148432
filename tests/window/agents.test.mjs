// The main job, end to end: a real agent's call is held, notified, shown in the window and answered there.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Hosted } from "../managed/hosted.mjs";
import { Claude, bash } from "../support/claude.mjs";
import { Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { policy } from "./calls.mjs";

const open = useDesktop();
const MESSAGE = "Use the staging folder instead";

async function openFromNotification(window, text) {
  const { desktop } = window;
  await until(`a notification of ${text}`, async () => desktop.notifications().at(-1)?.body === text && (await desktop.notificationsShown()));
  await desktop.clickNotification();
  await window.shown(text);
}

async function deny(window) {
  await window.button("Deny");
  await window.fill("Message for the agent", MESSAGE);
  await window.press("ctrl+Return");
}

test("Claude Code runs the call that is approved in the window, and not the one that is denied", async (t) => {
  const rule = { id: "new-files", effect: "ask", tool: "Bash", input: { command: { pattern: "^touch " } } };
  const machine = new Machine(t, policy([rule], { default: "inherit" }));
  const script = [{ text: "I will make the first file.", tools: [bash("toolu_yes", "touch approved")] }, bash("toolu_no", "touch denied")];
  const claude = await Claude.on(machine, script, { connect: false });
  const window = await open(machine);
  await window.button("Connect Claude Code");
  await window.find("[role=status]", "Claude Code is connected");
  const run = claude.headless({ prompt: "Make two files" });

  await openFromNotification(window, "touch approved");
  await window.find(".why", "Held by rule new-files");
  await window.find(".quote", "Make two files");
  assert.ok(!claude.made("approved"));
  await window.armed();
  await window.screenshot("claude-code");
  await window.button("Approve");
  assert.equal((await claude.result("toolu_yes")).is_error, false);
  assert.ok(claude.made("approved"));

  await openFromNotification(window, "touch denied");
  await deny(window);
  const result = await claude.result("toolu_no");
  assert.ok(result.is_error && result.text.includes(MESSAGE), result.text);
  assert.equal((await run.done).code, 0);
  assert.ok(!claude.made("denied"));
  for (const id of ["toolu_yes", "toolu_no"]) assert.equal((await machine.show(id)).context.channel, "window");
  await until("the notification to go", async () => (await window.desktop.notificationsShown()) === 0);
});

test("a hosted session that is connected in the window gets its approval and its denial", async (t) => {
  const machine = await Hosted.start(t);
  const session = machine.server.addSession({ title: "Nightly cleanup" });
  const window = await open(machine);
  await window.button("Connect a hosted session");
  await window.fill("Session ids", session.id);
  await window.fill("Base URL", machine.server.url);
  await window.fill("API key", "a-wrong-key");
  await window.click("dialog button[type=submit]:enabled");
  await window.find("dialog [role=alert]");
  await window.screenshot("connect-hosted");
  await window.fill("API key", machine.server.key);
  await window.click("dialog button[type=submit]:enabled");
  await machine.following(session);

  const auto = (type, reason_code) => ({ type: "auto", evaluated_permission: { type, reason_code } });
  session.call("bash", { command: "drop everything" }, { permission: "deny", evaluation: auto("deny", "high_risk") });
  const approved = session.call("bash", { command: "rotate logs" }, { evaluation: auto("ask", "indeterminate") });
  session.block();
  await openFromNotification(window, "rotate logs");
  await window.find(".why", "Auto mode could not judge it");
  await window.button("Approve");
  assert.equal((await until("a verdict", () => session.verdicts.get(approved))).result, "allow");

  const denied = session.call("bash", { command: "purge cache" }, { evaluation: { type: "committee", quorum: 3 } });
  session.block();
  await openFromNotification(window, "purge cache");
  await window.find(".why", '{"type":"committee","quorum":3}');
  await deny(window);
  const verdict = await until("a verdict", () => session.verdicts.get(denied));
  assert.equal(verdict.result, "deny");
  assert.ok(verdict.deny_message.includes(MESSAGE));

  await window.select("purge cache");
  await window.find(".why", "The answer took effect");
  await window.select("drop everything");
  await window.find(".why", "Auto mode denied it as high risk");
  assert.ok(!(await window.has(".actions")));
  assert.deepEqual(session.posted.map((event) => event.tool_use_id), [approved, denied]);
});
