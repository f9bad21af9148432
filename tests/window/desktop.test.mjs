// The app among other programs: tray, one instance, login, shortcut, window state, and Settings.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { DESKTOP, Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { hold, holdAll, policy } from "./calls.mjs";

const open = useDesktop();

function callTray({ desktop, pid }, method, ...args) {
  const item = [`--dest=org.kde.StatusNotifierItem-${pid}-1`, "/StatusNotifierItem"];
  return desktop.run("dbus-send", "--print-reply", ...item, method, ...args);
}

function traySays(window, words) {
  const tooltip = ["org.freedesktop.DBus.Properties.Get", "string:org.kde.StatusNotifierItem", "string:ToolTip"];
  return until(`"${words}" in the tray`, async () => (await callTray(window, ...tooltip).catch(String)).includes(words));
}

async function hide(window) {
  await window.close();
  await until("the window to hide", async () => !(await window.isVisible()));
}

test("with a tray the app counts there, hides there, and comes back by a click, a second start or its shortcut", async (t) => {
  const machine = new Machine(t, policy());
  const window = await open(machine);
  const host = "org.kde.StatusNotifierWatcher";
  machine.spawn("dbus-test-tool", ["echo", "--session", `--name=${host}`], { env: window.env });
  const bus = ["--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.GetNameOwner", `string:${host}`];
  await until("the tray host", () => window.desktop.run("dbus-send", ...bus).catch(() => false));
  await traySays(window, "nothing waits");
  await window.goTo("Settings");
  await window.button("Set a shortcut");
  await window.find("button", "Press the keys");
  await window.press("ctrl+alt+s");
  await window.find("button", "Remove the shortcut");

  await hide(window);
  await holdAll(machine, "one", "two");
  await traySays(window, "2 waiting");
  assert.ok(!(await window.isVisible()));
  await callTray(window, "org.kde.StatusNotifierItem.Activate", "int32:0", "int32:0");
  await until("the window", () => window.isVisible());
  await window.shown("deploy one");

  await hide(window);
  const second = machine.spawn(DESKTOP, [], { env: window.env });
  await until("the second start to end", () => second.exitCode === 0);
  await until("the window", () => window.isVisible());

  await hide(window);
  await window.press("ctrl+alt+s");
  await until("the window", () => window.isVisible());
});

test("without a tray, closing ends the app, which comes back in the same size and theme", async (t) => {
  const machine = new Machine(t, policy());
  const window = await open(machine);
  const background = () => window.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await window.goTo("Settings");
  await window.click("label", "Dark");
  await window.find("[data-theme=dark]");
  await window.resize(1100, 640);
  await hold(machine, "one");
  await until("a notification", () => window.desktop.notificationsShown());
  await window.close();
  await until("the app to end", () => !window.isRunning);
  await until("its notification to go", async () => (await window.desktop.notificationsShown()) === 0);

  await window.kill();
  await window.start();
  await until("the old size", () => window.evaluate(() => innerWidth === 1100 && innerHeight === 640));
  assert.notEqual(await background(), light);
});

test("start at login and quiet hours are set in Settings", async (t) => {
  const machine = new Machine(t, policy());
  const hour = (offset) => new Date(Date.now() + offset * 3_600_000).toISOString().slice(11, 16);
  writeFileSync(join(machine.saysoHome, "window.json"), JSON.stringify({ quiet_hours: { from: hour(-1), until: hour(1) } }));
  const window = await open(machine, { env: { TZ: "UTC" } });
  await hold(machine, "one");
  await traySays(window, "1 waiting");
  assert.deepEqual(window.desktop.notifications(), []);
  await window.goTo("Settings");
  await window.click("[role=switch]", "Quiet hours");
  await until("a notification", () => window.desktop.notificationsShown());

  const entry = join(machine.home, ".config/autostart/Sayso.desktop");
  await window.click("[role=switch]", "Start at login");
  await window.find("[role=switch]:checked", "Start at login");
  assert.ok(readFileSync(entry, "utf8").includes(`${DESKTOP} --at-login`));
  await window.click("[role=switch]", "Start at login");
  await until("the entry to go", () => !existsSync(entry));
});

test("Settings connects Claude Code, and names a fault with its remedy", async (t) => {
  const machine = new Machine(t, policy());
  const settings = join(machine.home, ".claude/settings.json");
  const window = await open(machine);
  await window.goTo("Settings");
  await window.button("Connect");
  await window.find(".badge", "Connected");
  assert.match(readFileSync(settings, "utf8"), /PreToolUse/);

  const call = { session_id: "s", tool_use_id: "t", cwd: machine.project, tool_name: "Bash", tool_input: { command: "ls" } };
  machine.setPolicy(policy([], { default: "inherit" }));
  await machine.run(["hook", "claude-code"], { input: { ...call, hook_event_name: "PreToolUse", permission_mode: "default" } });
  mkdirSync(join(machine.project, ".claude"));
  writeFileSync(join(machine.project, ".claude/settings.json"), '{"disableAllHooks": true}');
  await window.button("Check again");
  await window.find(".finding:has(.remedy):has(.tone-deny)", "switches the hooks off");
  await window.screenshot("settings-fault");

  await window.button("Disconnect");
  await window.find(".badge", "Not connected");
  assert.doesNotMatch(readFileSync(settings, "utf8"), /PreToolUse/);
});
