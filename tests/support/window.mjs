// The real window on a display of its own, with a session bus and a notification service.
// WebKitWebDriver reads the page and clicks; xdotool presses real keys.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { promisify } from "node:util";

import { DESKTOP, REPO, until } from "./sayso.mjs";

const execute = promisify(execFile);
const ELEMENT = "element-6066-11e4-a52e-4f735466cecf";

// It lists no service folders, so the bus never starts a keyring or a portal of this machine.
const busConfig = (folder) => `<busconfig><type>session</type><listen>unix:dir=${folder}</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`;
const DUNSTRC = "[global]\nmarkup = full\norigin = top-right\noffset = 0x0\nwidth = 300\nmouse_left_click = do_action\n";

let started = 0;

/** A display, a session bus and dunst. */
export class Desktop {
  #children = [];
  #printed = "";

  static async start() {
    const desktop = new Desktop();
    await desktop.#start();
    return desktop;
  }

  #spawn(program, args) {
    const child = spawn(program, args, { env: { PATH: process.env.PATH, ...this.env }, stdio: ["ignore", "pipe", "ignore"] });
    this.#children.push(child);
    return child.stdout.setEncoding("utf8");
  }

  async #start() {
    this.folder = mkdtempSync(join(tmpdir(), "sayso-desktop-"));
    this.env = { XDG_RUNTIME_DIR: this.folder, XDG_CACHE_HOME: join(this.folder, "cache"), NO_AT_BRIDGE: "1", LANG: "C.UTF-8" };
    const firstLine = async (...command) => (await once(this.#spawn(...command), "data"))[0].trim();
    const screen = ["-screen", "0", "1640x900x24", "-nolisten", "tcp", "-noreset", "-fbdir", this.folder];
    // Two network namespaces would each find the same number free, and share its socket file.
    const number = 100 + (process.pid % 50_000) + 50_000 * started++;
    this.env.DISPLAY = `:${await firstLine("Xvfb", [`:${number}`, "-displayfd", "1", ...screen])}`;
    writeFileSync(join(this.folder, "bus.conf"), busConfig(this.folder));
    writeFileSync(join(this.folder, "dunstrc"), DUNSTRC);
    const bus = [`--config-file=${join(this.folder, "bus.conf")}`, "--nofork", "--print-address"];
    this.env.DBUS_SESSION_BUS_ADDRESS = await firstLine("dbus-daemon", bus);
    this.#spawn("dunst", ["-config", join(this.folder, "dunstrc"), "-print"]).on("data", (text) => (this.#printed += text));
    await until("the notification service", () => this.run("dunstctl", "count").catch(() => false));
  }

  async stop() {
    for (const child of this.#children.reverse()) {
      if (child.kill()) await once(child, "exit");
    }
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }

  async run(program, ...args) {
    return (await execute(program, args.map(String), { env: { PATH: process.env.PATH, ...this.env } })).stdout.trim();
  }

  /** Every notification received since the last `forgetNotifications`, as `{summary, body}`. */
  notifications() {
    return [...this.#printed.matchAll(/\tsummary: '(.*)'\n\tbody: '([^]*?)'\n\ticon/g)].map(([, summary, body]) => ({ summary, body }));
  }

  async forgetNotifications() {
    await this.run("dunstctl", "close-all");
    this.#printed = "";
  }

  async notificationsShown() {
    return Number(await this.run("dunstctl", "count", "displayed"));
  }

  clickNotification() {
    return this.run("xdotool", "mousemove", 1500, 20, "click", 1, "mousemove", 2, 2);
  }
}

let shared;

/** Call once at the top of a test file. Returns `open(machine)`, which starts the app on that file's desktop. */
export function useDesktop() {
  after(async () => (await shared)?.stop());
  return async (machine, options) => {
    const desktop = await (shared ??= Desktop.start());
    await desktop.forgetNotifications();
    return Window.open(desktop, machine, options);
  };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export class Window {
  #driver;
  #session;

  static async open(desktop, machine, { env = {} } = {}) {
    const window = Object.assign(new Window(), { desktop, machine, env: { ...desktop.env, ...env } });
    machine.onEnd(() => window.kill());
    await window.start();
    return window;
  }

  /** Starts the app, also again after `kill`. */
  async start() {
    const port = await freePort();
    // Settings asks Claude Code for its version, which must be the tests' own copy.
    const PATH = `${join(REPO, "tests/node_modules/.bin")}:${this.machine.env.PATH}`;
    const env = { ...this.machine.env, PATH, ...this.env, TAURI_WEBVIEW_AUTOMATION: "true" };
    // A group of its own, so that the driver, the app and the web view's processes end together.
    this.#driver = spawn("WebKitWebDriver", [`--port=${port}`, "--host=127.0.0.1"], { env, detached: true });
    this.output = "";
    for (const stream of [this.#driver.stdout, this.#driver.stderr]) stream.on("data", (text) => (this.output += text));
    this.#session = `http://127.0.0.1:${port}`;
    await until("the driver", () => this.#send("GET", "/status").catch(() => false));
    const capabilities = { alwaysMatch: { "webkitgtk:browserOptions": { binary: DESKTOP, args: [] } } };
    this.#session += `/session/${(await this.#send("POST", "/session", { capabilities })).sessionId}`;
    await this.#send("POST", "/timeouts", { script: 120_000 });
    await until("the page", () => this.has("[data-ready]").catch(() => false));
    await this.focus();
  }

  /** Ends the app with SIGKILL. */
  async kill() {
    const driver = this.#driver;
    this.#driver = undefined;
    if (!driver) return;
    process.kill(-driver.pid, "SIGKILL");
    await once(driver, "close");
  }

  get pid() {
    return Number(readFileSync(`/proc/${this.#driver.pid}/task/${this.#driver.pid}/children`, "utf8").split(" ")[0]);
  }

  get isRunning() {
    try {
      return !/^State:\s+Z/m.test(readFileSync(`/proc/${this.pid}/status`, "utf8"));
    } catch {
      return false;
    }
  }

  async #send(method, path, body) {
    const response = await fetch(this.#session + path, { method, body: body && JSON.stringify(body), signal: AbortSignal.timeout(120_000) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${value.error}: ${value.message} (${path})\n${this.output}`);
    return value;
  }

  /** Runs a function, which may be async, in the page. */
  evaluate(inPage, ...args) {
    return this.#send("POST", "/execute/sync", { script: `return (${inPage})(...arguments)`, args });
  }

  /** The text of every element that matches. */
  texts(selector) {
    return this.evaluate((selector) => [...document.querySelectorAll(selector)].map((found) => found.innerText), selector);
  }

  async has(selector) {
    return (await this.texts(selector)).length > 0;
  }

  /**
   * Waits for a visible element whose text or label has `text`, not as the start of a longer word.
   * Returns the shortest such, and one in an open dialog before any behind it.
   */
  async find(selector, text = "") {
    const search = (selector, text) => {
      const pattern = RegExp(text.replace(/[^\w\s]/g, "\\$&").replace(/[a-z]$/i, "$&(?![a-z])"));
      const rank = (found) => found.textContent.length - (found.closest("dialog") ? 1e9 : 0);
      return [...document.querySelectorAll(selector)]
        .filter((found) => found.checkVisibility({ visibilityProperty: true }) && pattern.test(`${found.innerText} ${found.ariaLabel ?? ""}`))
        .sort((a, b) => rank(a) - rank(b))[0];
    };
    try {
      return await until(`${selector} with "${text}"`, () => this.evaluate(search, selector, text));
    } catch (error) {
      error.message += `\nThe window shows:\n${await this.texts("body")}\n${this.output}`;
      throw error;
    }
  }

  gone(selector) {
    return until(`${selector} to go`, async () => !(await this.has(selector)));
  }

  async click(selector, text) {
    const element = await this.find(selector, text);
    await this.evaluate((element) => element.scrollIntoView({ block: "nearest" }), element);
    await this.#send("POST", `/element/${element[ELEMENT]}/click`, {});
  }

  /** Clicks the button with this text or label once it is enabled. */
  button(text) {
    return this.click("button:enabled:not([aria-disabled=true])", text);
  }

  /** Replaces the text of the field with this label. */
  async fill(label, text) {
    const select = (label) => {
      const field = [...document.querySelectorAll("input, textarea")].find(
        (field) => (field.ariaLabel ?? field.labels[0]?.textContent) === label,
      );
      field?.focus();
      field?.select();
      return field;
    };
    const field = await until(`the field "${label}"`, () => this.evaluate(select, label));
    await (text ? this.type(text) : this.press("BackSpace"));
    await until(`"${text}" in "${label}"`, () => this.evaluate((field, text) => field.value === text, field, text));
  }

  /** Presses keys by their X names, such as `j`, `Escape` or `ctrl+Return`. */
  press(...keys) {
    return this.desktop.run("xdotool", "key", ...keys);
  }

  type(text, delayMs = 12) {
    return this.desktop.run("xdotool", "type", "--delay", delayMs, "--", text);
  }

  /** Picks an option, by its text, in the list with this label. */
  async choose(label, text) {
    const pick = (list, text) => {
      list.value = [...list.options].find((option) => option.text === text).value;
      list.dispatchEvent(new Event("change", { bubbles: true }));
    };
    await this.evaluate(pick, await this.find(`select[aria-label="${label}"]`), text);
  }

  /** Resolves to the window's X id, or to false. */
  isVisible() {
    return this.desktop.run("xdotool", "search", "--onlyvisible", "--name", "^Sayso").catch(() => false);
  }

  async #id() {
    return (await until("the window", () => this.isVisible())).split("\n")[0];
  }

  /** Presses the window's close button. */
  async close() {
    await this.desktop.run("python3", join(REPO, "tests/window/close_window.py"), await this.#id());
  }

  /** No window manager runs, so nothing else would hand it the keyboard. */
  async focus() {
    await this.desktop.run("xdotool", "mousemove", 2, 2, "windowfocus", await this.#id());
    await until("focus", () => this.evaluate(() => document.hasFocus()));
  }

  async resize(width, height) {
    await this.desktop.run("xdotool", "windowsize", await this.#id(), width, height);
    await until("the new size", () => this.evaluate((width) => innerWidth === width, width));
  }

  /** Opens the screen with this title from the sidebar. */
  async goTo(title) {
    await this.click("nav[aria-label=Screens] button", title);
    await this.find("h1", title);
  }

  /** Clicks the row that contains `text`, and waits until its call is shown. */
  async select(text) {
    await this.click("[role=option]", text);
    await this.shown(text);
  }

  /** Waits until the call of the selected row, which contains `text`, is shown. */
  async shown(text) {
    const isShown = (text) => {
      const row = document.querySelector("[role=option][aria-selected=true]");
      return row?.textContent.includes(text) && document.querySelector(`[data-call="${row.dataset.id}"]`) !== null;
    };
    await until(`the call with "${text}" to be shown`, () => this.evaluate(isShown, text));
  }

  /** Waits until the shown call can be approved. */
  armed() {
    return this.find("[data-approve][aria-disabled=false]");
  }

  /** Saves a picture of the window. With SAYSO_SCREENSHOTS set, tests leave theirs in that folder. */
  async screenshot(name, folder = process.env.SAYSO_SCREENSHOTS) {
    if (!folder) return;
    mkdirSync(folder, { recursive: true });
    await this.evaluate(() => new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), 150)));
    await this.desktop.run("import", "-window", await this.#id(), "-strip", join(folder, `${name}.png`));
  }

  /** Fails on any serious or critical fault that axe finds in what is shown now. */
  async checkAccessibility() {
    if (!(await this.evaluate(() => "axe" in window))) {
      const script = readFileSync(join(REPO, "tests/node_modules/axe-core/axe.min.js"), "utf8");
      await this.#send("POST", "/execute/sync", { script, args: [] });
    }
    const faults = await this.evaluate(async () => {
      const { violations } = await window.axe.run({ preload: false, resultTypes: ["violations"] });
      return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 160)} ${node.failureSummary}`));
    });
    assert.deepEqual(faults, []);
  }
}
