// A scratch machine for one test: its own home, Sayso folder and project, and the real binaries.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const REPO = fileURLToPath(new URL("../..", import.meta.url));
const BIN_DIR = process.env.SAYSO_BIN_DIR ?? join(process.env.CARGO_TARGET_DIR ?? join(REPO, "target"), "debug");
export const SAYSO = join(BIN_DIR, "sayso");
export const DESKTOP = join(BIN_DIR, "sayso-desktop");

// First on the PATH, so that Sayso never finds an agent that the user installed.
export const AGENT_BIN = join(REPO, "tests/node_modules/.bin");

export const jsonLines = (text) => text.split("\n").filter(Boolean).map((line) => JSON.parse(line));

/** Polls until `probe` returns something truthy, and returns that. */
export async function until(what, probe, timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const found = await probe();
    if (found) return found;
    assert.ok(Date.now() < deadline, `timed out waiting for ${what}`);
    await sleep(25);
  }
}

export class Machine {
  #cleanups = [];

  /** Everything that the machine starts or creates ends with the test `t`. */
  constructor(t, policy) {
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "sayso-")));
    this.home = join(this.root, "home");
    this.saysoHome = join(this.root, "sayso");
    this.project = join(this.root, "project");
    for (const folder of [this.home, this.saysoHome, this.project]) mkdirSync(folder);
    this.env = { PATH: `${AGENT_BIN}:${process.env.PATH}`, HOME: this.home, SAYSO_HOME: this.saysoHome, LANG: "C.UTF-8" };
    this.onEnd(() => rmSync(this.root, { recursive: true, force: true, maxRetries: 10 }));
    t.after(async () => {
      for (const cleanup of this.#cleanups.reverse()) await cleanup();
    });
    if (policy) this.setPolicy(policy);
  }

  /** Registers a clean-up. They run last first. */
  onEnd(cleanup) {
    this.#cleanups.push(cleanup);
  }

  /** Replaces the policy with an object, or with exact text. */
  setPolicy(policy) {
    const path = join(this.saysoHome, "policy.json");
    writeFileSync(`${path}.new`, typeof policy === "string" ? policy : JSON.stringify(policy, null, 2));
    renameSync(`${path}.new`, path);
  }

  /** Starts a program. `child.output` grows as it runs; `child.done` gives `{code, stdout, stderr}`. */
  spawn(program, args, { input = "", env = {}, cwd = this.project, keepStdin = false } = {}) {
    const child = spawn(program, args, { cwd, env: { ...this.env, ...env } });
    child.output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => (child.output[name] += text));
    }
    // A program that refuses its input closes the pipe before it has read it all.
    child.stdin.on("error", () => {});
    if (!keepStdin) child.stdin.end(typeof input === "string" || Buffer.isBuffer(input) ? input : JSON.stringify(input));
    child.done = new Promise((resolve, reject) => {
      child.on("error", reject).on("close", (code) => resolve({ code, ...child.output }));
    });
    const exited = new Promise((resolve) => child.on("exit", resolve).on("error", resolve));
    this.onEnd(async () => {
      child.kill("SIGKILL");
      await exited;
      child.stdout.destroy();
      child.stderr.destroy();
    });
    return child;
  }

  start(args, options) {
    return this.spawn(SAYSO, args, options);
  }

  run(args, options) {
    return this.start(args, options).done;
  }

  /** Runs a command that must succeed with `--json`, and returns its lines. */
  async json(args, options) {
    const { code, stdout, stderr } = await this.run([...args, "--json"], options);
    assert.equal(code, 0, `sayso ${args.join(" ")}: ${stderr}`);
    return jsonLines(stdout);
  }

  async show(id) {
    return (await this.json(["show", id]))[0];
  }

  /** Waits until the call with this id is pending, and returns its entry. */
  pending(toolUseId) {
    return until(`${toolUseId} in the queue`, async () =>
      (await this.json(["queue"])).find((entry) => entry.tool_use_id === toolUseId),
    );
  }
}
