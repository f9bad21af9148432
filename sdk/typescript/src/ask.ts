import { failureMessage, run, type Options } from "./run.js";

export interface Call {
  /** An allow is handed out once for each id in a session. */
  id: string;
  name: string;
  input: unknown;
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
    const [succeeded, printed] = await run([], call, options);
    const answer = printed as Answer;
    if (answer.effect === (succeeded ? "allow" : "deny")) return answer;
    throw new Error("its answer and its exit code disagree");
  } catch (cause) {
    return { effect: "deny", rule_id: null, reason_code: "sayso_failed", message: failureMessage(cause) };
  }
}
