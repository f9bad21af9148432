// The real Claude Code on a scratch machine, talking to the scripted model: headless, or in tmux.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { REPO, jsonLines, until } from "./sayso.mjs";
import { Terminal } from "./terminal.mjs";

export const CLAUDE = join(REPO, "tests/node_modules/.bin/claude");
const DUMMY_KEY = "dummy-key-for-scripted-model";

/** One call of a scripted turn. */
export const tool = (id, name, input) => ({ id, name, input });
export const bash = (id, command) => tool(id, "Bash", { command });

export class Claude {
  /**
   * Starts the model. `script` is a list of turns, where a bare call is a turn of its own, or
   * `{conversations}` as scripted_model.py describes. `settings` are the user's own.
   * Unless `connect` is false, `sayso connect claude-code` adds the hooks.
   */
  static async on(machine, script, { settings, connect = true } = {}) {
    const claude = new Claude(machine);
    if (settings) writeFileSync(claude.settingsFile, JSON.stringify(settings, null, 2));
    await claude.#startModel(script);
    if (connect) {
      const { code, stderr } = await machine.run(["connect", "claude-code"]);
      assert.equal(code, 0, stderr);
    }
    return claude;
  }

  constructor(machine) {
    this.machine = machine;
    this.config = join(machine.home, ".claude");
    this.settingsFile = join(this.config, "settings.json");
    this.resultsFile = join(machine.root, "results.jsonl");
    mkdirSync(this.config, { recursive: true });
    const pastFirstRun = {
      hasCompletedOnboarding: true,
      theme: "dark",
      customApiKeyResponses: { approved: [DUMMY_KEY.slice(-20)], rejected: [] },
      projects: { [machine.project]: { hasTrustDialogAccepted: true } },
    };
    writeFileSync(join(this.config, ".claude.json"), JSON.stringify(pastFirstRun));
  }

  async #startModel(script) {
    const conversations = (script.conversations ?? [{ turns: script }]).map(({ turns, ...rest }) => ({
      ...rest,
      turns: turns.map((turn) => (turn.name ? { tools: [turn] } : turn)),
    }));
    const file = join(this.machine.root, "script.json");
    writeFileSync(file, JSON.stringify({ conversations }));
    const program = join(REPO, "tests/support/scripted_model.py");
    const model = this.machine.spawn("python3", [program, file, "--results", this.resultsFile]);
    const port = await until("the scripted model", () => {
      assert.equal(model.exitCode, null, model.output.stderr);
      return model.output.stdout.match(/^(\d+)\n/)?.[1];
    });
    /** What Claude Code needs beside the machine's own environment. */
    this.env = {
      CLAUDE_CONFIG_DIR: this.config,
      ANTHROPIC_API_KEY: DUMMY_KEY,
      ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}`,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      // Its sockets and scratch files would otherwise sit beside those of the user's real sessions.
      CLAUDE_CODE_TMPDIR: this.machine.root,
      XDG_RUNTIME_DIR: this.machine.root,
    };
  }

  /** Starts `claude -p`, and returns the child as `Machine.spawn` does. */
  headless({ prompt = "go", mode = "default", args = [], env = {} } = {}) {
    const all = ["-p", prompt, "--permission-mode", mode, "--output-format", "json", ...args];
    return this.machine.spawn(CLAUDE, all, { env: { ...this.env, ...env } });
  }

  /** Starts an interactive session, and returns its `Terminal`. */
  interactive({ prompt = "go", mode = "default", args = [], env = {} } = {}) {
    return Terminal.open(this.machine, [CLAUDE, prompt, "--permission-mode", mode, ...args], { ...this.env, ...env });
  }

  /** The tool results that the model has received: `{tool_use_id, name, input, is_error, text}`. */
  results() {
    const text = readFileSync(this.resultsFile, "utf8");
    return jsonLines(text.slice(0, text.lastIndexOf("\n") + 1));
  }

  /** Waits until the model has received the result of this call. */
  result(toolUseId) {
    return until(`the result of ${toolUseId}`, () => this.results().find((line) => line.tool_use_id === toolUseId));
  }

  /** Whether a call has made this file in the project. */
  made(name) {
    return existsSync(join(this.machine.project, name));
  }
}
