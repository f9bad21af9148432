// A program in a terminal of its own: tmux, on a socket that belongs to one test.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./sayso.mjs";

/** False for a process that has ended, even if nobody has collected it yet. */
export function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export class Terminal {
  static async open(machine, command, env = {}) {
    const terminal = new Terminal(machine, { ...env, TERM: "xterm-256color" });
    const session = ["new-session", "-d", "-x", "160", "-y", "50", "-c", machine.project, "-P", "-F", "#{pane_pid}"];
    /** The program's process id. */
    terminal.pid = Number(await terminal.#tmux(...session, "--", "env", ...command));
    // The program leads its own process group, and the tmux server ends with it.
    machine.onEnd(async () => {
      if (isRunning(terminal.pid)) process.kill(-terminal.pid, "SIGKILL");
      await until("the terminal's program to end", () => !isRunning(terminal.pid));
    });
    return terminal;
  }

  constructor(machine, env) {
    this.machine = machine;
    this.env = env;
    this.socket = join(machine.root, `tmux-${randomUUID().slice(0, 8)}`);
  }

  async #tmux(...args) {
    const all = ["-u", "-f", "/dev/null", "-S", this.socket, ...args];
    const { code, stdout, stderr } = await this.machine.spawn("tmux", all, { env: this.env }).done;
    assert.equal(code, 0, `tmux ${args[0]}: ${stderr}`);
    return stdout;
  }

  screen() {
    return this.#tmux("capture-pane", "-p", "-J");
  }

  /** Waits until the screen matches, and returns it. */
  async shows(pattern) {
    let screen = "";
    try {
      await until(String(pattern), async () => pattern.test((screen = await this.screen())));
    } catch (error) {
      error.message += `\n${screen}`;
      throw error;
    }
    return screen;
  }

  /** Presses keys by their tmux names, such as `Enter` or `Escape`. */
  press(...keys) {
    return this.#tmux("send-keys", ...keys);
  }

  /** Answers Claude Code's dialog. A new one ignores keys for a moment, so the key is pressed until it has gone. */
  async answerDialog(about, key) {
    const dialog = new RegExp(`${about}[^]*Do you want to proceed`, "i");
    const isShown = async () => dialog.test((await this.screen()).split(/─{20,}/).at(-1));
    await until(`the dialog about ${about}`, isShown);
    await until(`the dialog about ${about} to close`, async () => {
      await this.press(key);
      return until("it", async () => !(await isShown()), 3000).catch(() => false);
    });
  }

  type(text) {
    return this.#tmux("send-keys", "-l", text);
  }
}
