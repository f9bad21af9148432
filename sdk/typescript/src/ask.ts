import { execFile } from "node:child_process";
import { binaryOf, failureMessage, type Options } from "./options.js";

export interface Call {
  /** An allow is handed out once for each id in a session. */
  id: string;
  name: string;
  input: unknown;
  /** With `agent.custom_tool_use`, the name is never taken for a built-in or MCP tool's. */
  type?: string;
  session_id?: string;
  cwd?: string;
  input_schema?: object;
}

interface Reasons {
  rule_id: string | null;
  reason_code: string | null;
}

/** A denial's `message` is written for the agent. */
export type Answer = Reasons & ({ effect: "allow" } | { effect: "deny"; message: string });

/** Waits until the policy or a person has answered. Never rejects: any failure is a denial. */
export async function ask(call: Call, options: Options = {}): Promise<Answer> {
  try {
    const input = JSON.stringify(call);
    const { code, stdout, why } = await new Promise<{ code: unknown; stdout: string; why?: string }>((resolve) => {
      const child = execFile(binaryOf(options), ["ask"], { signal: options.signal, windowsHide: true }, (error, stdout, stderr) => {
        resolve({ code: error ? error.code : 0, stdout, why: stderr.trim() || error?.message });
      });
      // A call that is too large is refused before it has all been written, and the refusal says why.
      child.stdin?.on("error", () => undefined).end(input);
    });
    const answer = stdout ? (JSON.parse(stdout) as Answer) : undefined;
    if (answer?.effect === (code === 0 ? "allow" : "deny")) return answer;
    throw new Error(why ?? "it gave no answer");
  } catch (cause) {
    return { effect: "deny", rule_id: null, reason_code: "sayso_failed", message: failureMessage(cause) };
  }
}
