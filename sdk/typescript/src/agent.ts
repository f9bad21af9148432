import { failureMessage, type Options } from "./options.js";
import { answerTo } from "./worker.js";

/** The part of the Claude Agent SDK's `Options` that Sayso reads or sets. */
interface AgentOptions {
  cwd?: string;
  canUseTool?: unknown;
  hooks?: Partial<Record<string, unknown[]>>;
}

/** The fields of a hook's input that `canUseTool` is not given. */
interface Session {
  session_id: string;
  transcript_path: string;
  cwd: string;
  permission_mode?: string;
}

interface HookInput extends Session {
  hook_event_name: string;
  tool_use_id: string;
}

interface PromptContext {
  signal: AbortSignal;
  toolUseID: string;
  agentID?: string;
}

interface PromptAnswer {
  hookSpecificOutput: { decision: { behavior: string; message?: string } };
}

/** Longer than any wait in the queue. */
const HOOK_TIMEOUT_SECONDS = 24 * 24 * 60 * 60;
/** A prompt follows its `PreToolUse` closely, so only the latest calls are remembered. */
const REMEMBERED_CALLS = 1000;

/**
 * Returns the options for the Claude Agent SDK's `query` with Sayso's callbacks added. Each call
 * then meets the policy, and each prompt waits in the queue. Hooks of your own are kept.
 */
export function withSayso<T extends object | undefined>(given: T, options: Pick<Options, "binary"> = {}): T {
  const agentOptions: AgentOptions = given ?? {};
  if (agentOptions.canUseTool) throw new TypeError("Sayso answers canUseTool itself. Move your check into a PreToolUse hook.");
  const project = agentOptions.cwd ?? process.cwd();
  const sessions = new Map<string, Session>();

  async function beforeCall(event: HookInput, _id: unknown, { signal }: { signal: AbortSignal }): Promise<object> {
    const { session_id, transcript_path, cwd, permission_mode, hook_event_name } = event;
    sessions.set(event.tool_use_id, { session_id, transcript_path, cwd, permission_mode });
    for (const oldest of sessions.keys()) {
      if (sessions.size <= REMEMBERED_CALLS) break;
      sessions.delete(oldest);
    }
    try {
      return await answerTo({ ...event, project }, { ...options, signal });
    } catch (cause) {
      // The SDK would let the call go on if this callback threw.
      const denial = { permissionDecision: "deny", permissionDecisionReason: failureMessage(cause) };
      return { hookSpecificOutput: { hookEventName: hook_event_name, ...denial } };
    }
  }

  async function canUseTool(name: string, input: object, context: PromptContext): Promise<object> {
    const event = {
      session_id: "agent-sdk",
      ...sessions.get(context.toolUseID),
      project,
      hook_event_name: "PermissionRequest",
      tool_name: name,
      tool_input: input,
      tool_use_id: context.toolUseID,
      agent_id: context.agentID,
    };
    try {
      const answer = await answerTo(event, { ...options, signal: context.signal });
      const { behavior, message } = (answer as PromptAnswer).hookSpecificOutput.decision;
      if (behavior === "allow") return { behavior, updatedInput: input };
      return { behavior: "deny", message: message ?? failureMessage("it gave no reason") };
    } catch (cause) {
      return { behavior: "deny", message: failureMessage(cause) };
    }
  }

  const hooks = { ...agentOptions.hooks };
  for (const event of ["PreToolUse", "PreSkillShellCommand"]) {
    hooks[event] = [...(hooks[event] ?? []), { hooks: [beforeCall], timeout: HOOK_TIMEOUT_SECONDS, onFailure: "block" }];
  }
  return { ...given, canUseTool, hooks };
}
