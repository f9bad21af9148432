// Starting a process takes a large Node program several milliseconds, so one `sayso ask` is kept between calls.
import { spawn, type ChildProcessByStdio } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { binaryOf, type Options } from "./options.js";

/** By binary and Sayso folder. A call that waits keeps its worker, and the next call starts another. */
const idle = new Map<string, Worker>();

class Worker {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  #waiting?: { resolve: (line: string) => void; reject: (cause: Error) => void };

  constructor(binary: string, key: string) {
    const end = (cause: Error): void => {
      if (idle.get(key) === this) idle.delete(key);
      this.#waiting?.reject(cause);
    };
    this.#child = spawn(binary, ["ask", "--agent-sdk"], { stdio: ["pipe", "pipe", "inherit"], windowsHide: true });
    this.#child.on("error", end).on("close", (code, signal) => {
      end(new Error(`${binary} ended with ${String(signal ?? code)} and no answer`));
    });
    this.#child.stdin.on("error", () => undefined);
    createInterface({ input: this.#child.stdout }).on("line", (line) => this.#waiting?.resolve(line));
  }

  async exchange(line: string): Promise<string> {
    this.#keepProgramAlive("ref");
    try {
      return await new Promise((resolve, reject) => {
        this.#waiting = { resolve, reject };
        this.#child.stdin.write(`${line}\n`);
      });
    } finally {
      this.#keepProgramAlive("unref");
    }
  }

  /** Withdraws the call that it waits for, if any. */
  stop(): void {
    this.#waiting?.reject(new Error("the call was cancelled"));
    this.#child.stdin.end();
    this.#child.kill();
  }

  #keepProgramAlive(how: "ref" | "unref"): void {
    for (const handle of [this.#child, this.#child.stdin as Socket, this.#child.stdout as Socket]) handle[how]();
  }
}

/** Sends one hook event, and returns the hook output that answers it. */
export async function answerTo(event: object, options: Options): Promise<object> {
  options.signal?.throwIfAborted();
  const [line, binary] = [JSON.stringify(event), binaryOf(options)];
  const key = JSON.stringify([binary, process.env.SAYSO_HOME]);
  const worker = idle.get(key) ?? new Worker(binary, key);
  idle.delete(key);
  const stop = worker.stop.bind(worker);
  options.signal?.addEventListener("abort", stop);
  try {
    const answer: unknown = JSON.parse(await worker.exchange(line));
    if (typeof answer !== "object" || answer === null) throw new Error("its answer is no object");
    if (!idle.has(key) && !options.signal?.aborted) idle.set(key, worker);
    return answer;
  } finally {
    options.signal?.removeEventListener("abort", stop);
    if (idle.get(key) !== worker) stop();
  }
}
