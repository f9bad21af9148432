// A scratch machine beside a stand-in server. Every connection made here names that server.
import assert from "node:assert/strict";
import { readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { ManagedServer } from "../support/managed-server.mjs";
import { Machine, until } from "../support/sayso.mjs";

export const policy = (rules, more = {}) => ({ version: 3, default: "inherit", rules, ...more });
export const HOSTED = { source: "managed" };

export class Hosted extends Machine {
  /** `budget: null` leaves the default read budget in force. */
  static async start(t, { policy, quirks, budget = 30_000, config = "" } = {}) {
    const machine = new Hosted(t, policy);
    machine.server = await ManagedServer.start(quirks);
    machine.onEnd(() => machine.server.close());
    machine.env.SAYSO_KEYCHAIN = "off";
    if (budget) writeFileSync(join(machine.saysoHome, "config.toml"), `[managed]\nreads_per_minute = ${budget}\n${config}`);
    return machine;
  }

  tryConnect(args, { key = this.server.key, url = this.server.url } = {}) {
    return this.run(["connect", "managed", "--base-url", url, ...args], { env: { ANTHROPIC_API_KEY: key } });
  }

  async connect(...args) {
    const connected = await this.tryConnect(args);
    assert.equal(connected.code, 0, connected.stderr);
    return connected;
  }

  serve() {
    return this.start(["serve"]);
  }

  /** A running session that is connected, watched and read. */
  async watchedSession(fields, ...args) {
    const session = this.server.addSession(fields);
    await this.connect("--session", session.id, ...args);
    this.watcher ??= this.serve();
    await this.following(session);
    return session;
  }

  following(session) {
    return until(`a stream and a history of ${session.id}`, () => session.streams.size && this.server.count("history", session));
  }

  async decide(verb, id, ...args) {
    const decided = await this.run([verb, (await this.pending(id)).id, ...args]);
    assert.equal(decided.code, 0, decided.stderr);
  }

  /** Waits until the record says what became of the call's answer, and returns its documents. */
  settled(id) {
    return until(`the fate of ${id}`, async () => {
      const { code, stdout } = await this.run(["show", id, "--json"]);
      const shown = code === 0 && JSON.parse(stdout);
      return shown && shown.context.delivery && shown.context.delivery.state !== "sent" && shown;
    });
  }

  /** Waits until the first connection's health passes `check`, as another process than the watcher reads it. */
  health(check) {
    const passes = typeof check === "string" ? (health) => health.state === check : check;
    return until(`health: ${check}`, async () => (await this.json(["connections"])).map((it) => it.health).slice(0, 1).find(passes));
  }

  caughtUp() {
    return this.health((health) => health.state === "live" && !health.catch_up);
  }

  logged(id) {
    return until(`${id} in the log`, async () => (await this.json(["log"])).find((line) => line.tool_use_id === id));
  }
}

export async function kill(child) {
  child.kill("SIGKILL");
  await child.done;
}

export function filesWith(folder, text) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  return paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(text));
}
