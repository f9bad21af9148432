import { spawn } from "node:child_process";

export interface Options {
  /** The `sayso` binary. Without it, `SAYSO_BIN` names it, or else it is looked for on the `PATH`. */
  binary?: string;
  /** Aborting takes a waiting call out of the queue, and denies it. */
  signal?: AbortSignal;
}

/** Runs `sayso ask`, and returns whether it exited with 0 and the object that it printed. */
export function run(flags: string[], request: object, options: Options): Promise<[boolean, object]> {
  return new Promise((resolve, reject) => {
    const input = JSON.stringify(request);
    const binary = options.binary ?? process.env.SAYSO_BIN ?? "sayso";
    const child = spawn(binary, ["ask", ...flags], { signal: options.signal, windowsHide: true });
    const output = { stdout: "", stderr: "" };
    child.on("error", reject);
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text: string) => (output[name] += text));
    }
    // A call that is too large is refused before it has all been written, and the refusal says why.
    child.stdin.on("error", () => undefined).end(input);
    child.on("close", (code, signal) => {
      const answer = code === 0 || code === 2 ? parseObject(output.stdout) : undefined;
      if (answer) resolve([code === 0, answer]);
      else reject(new Error(output.stderr.trim() || `${binary} ended with ${String(signal ?? code)} and no answer`));
    });
  });
}

function parseObject(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

export function failureMessage(cause: unknown): string {
  const why = cause instanceof Error ? cause.message : String(cause);
  return `Sayso could not check this call, so it was denied: ${why}`;
}
