// Must compile against the vendors' own types.
import { query } from "@anthropic-ai/claude-agent-sdk";
import type Anthropic from "@anthropic-ai/sdk";
import { guard, withSayso } from "sayso";

query({ prompt: "go", options: withSayso({}) });
query({ prompt: "go", options: withSayso({ permissionMode: "default", allowedTools: ["Read"], stderr: (line) => line.trim() }) });

export async function answer(block: Anthropic.ToolUseBlock): Promise<Anthropic.ToolResultBlockParam> {
  return guard(block, () => "done");
}

export async function answerHosted(
  event: Anthropic.Beta.Sessions.BetaManagedAgentsAgentCustomToolUseEvent,
): Promise<Anthropic.Beta.Sessions.BetaManagedAgentsEventParams> {
  return guard(event, (input) => input.amount);
}
