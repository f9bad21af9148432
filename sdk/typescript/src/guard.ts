import { ask } from "./ask.js";
import { failureMessage, type Options } from "./options.js";

/** A `tool_use` block of the Messages API. */
export interface ToolUseBlock<Input = unknown> {
  type: "tool_use";
  id: string;
  name: string;
  input: Input;
}

/** An event of a hosted session. */
export interface CustomToolUseEvent<Input = unknown> {
  type: "agent.custom_tool_use";
  id: string;
  name: string;
  input: Input;
  evaluated_permission?: string | null;
}

export interface ToolResultBlock {
  type: "tool_result";
  tool_use_id: string;
  content: string;
  is_error: boolean;
}

export interface CustomToolResultEvent {
  type: "user.custom_tool_result";
  custom_tool_use_id: string;
  content: { type: "text"; text: string }[];
  is_error: boolean;
}

export interface GuardOptions extends Options {
  /** Groups calls in the queue. For a hosted event, give the id of its session. */
  sessionId?: string;
  /** The tool's JSON Schema. An input that fails it is denied, and nobody is asked. */
  inputSchema?: object;
  /** Says that a hosted call which the platform evaluated as `ask` has been confirmed with `allow`. */
  confirmed?: boolean;
}

/** What it returns becomes the result's text: a string as it is, anything else as JSON. */
type Tool<Input> = (input: Input) => unknown;

/**
 * Runs `tool` only after an allow, and at most once for the call's id. Returns the result to send,
 * which after a denial is an error result. An exception from `tool` itself is not caught.
 */
export function guard<Input>(
  call: ToolUseBlock<Input>,
  tool: Tool<Input>,
  options?: GuardOptions,
): Promise<ToolResultBlock>;
export function guard<Input>(
  call: CustomToolUseEvent<Input>,
  tool: Tool<Input>,
  options?: GuardOptions,
): Promise<CustomToolResultEvent>;
export async function guard<Input>(
  call: ToolUseBlock<Input> | CustomToolUseEvent<Input>,
  tool: Tool<Input>,
  options: GuardOptions = {},
): Promise<ToolResultBlock | CustomToolResultEvent> {
  const { type, id, name } = call;
  const result = (text: string, is_error: boolean): ToolResultBlock | CustomToolResultEvent =>
    type === "tool_use"
      ? { type: "tool_result", tool_use_id: id, content: text, is_error }
      : // The hosted API refuses an empty text block.
        { type: "user.custom_tool_result", custom_tool_use_id: id, content: text ? [{ type: "text", text }] : [], is_error };

  const evaluation = (type === "tool_use" ? undefined : call.evaluated_permission) ?? "allow";
  if (evaluation !== "allow" && !(evaluation === "ask" && options.confirmed)) {
    return result(`The platform evaluated this call as "${evaluation}" and has not allowed it.`, true);
  }

  // The tool gets a copy, so that nothing can change the input while the call waits.
  let input: Input;
  try {
    input = JSON.parse(JSON.stringify(call.input)) as Input;
  } catch (cause) {
    return result(failureMessage(cause), true);
  }
  const answer = await ask({ type, id, name, input, session_id: options.sessionId, input_schema: options.inputSchema }, options);
  if (answer.effect === "deny") return result(answer.message, true);
  const output = await tool(input);
  return result(typeof output === "string" ? output : output === undefined ? "" : JSON.stringify(output), false);
}
