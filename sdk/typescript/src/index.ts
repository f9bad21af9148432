export { withSayso } from "./agent.js";
export { ask, type Answer, type Call } from "./ask.js";
export {
  guard,
  type CustomToolResultEvent,
  type CustomToolUseEvent,
  type GuardOptions,
  type ToolResultBlock,
  type ToolUseBlock,
} from "./guard.js";
export type { Options } from "./options.js";
