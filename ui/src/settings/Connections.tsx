import type { HookState } from "../../generated/HookState";
import { Button } from "../design/Button";
import { Badge, type Tone } from "../design/Notice";
import { CardRow, Section } from "../design/Page";
import { toastError } from "../design/toast";
import { HostedConnections } from "../hosted/HostedConnections";
import { Text } from "../text/Text";
import { request } from "../transport";
import { useReply } from "../useReply";

const HOOK_STATES: Record<HookState, [label: string, tone: Tone]> = {
  not_connected: ["Not connected", "neutral"],
  connected: ["Connected", "allow"],
  outdated: ["Hooks out of date", "ask"],
  switched_off: ["Hooks switched off", "deny"],
};

function ClaudeCode() {
  const { reply, error, reload } = useReply("claude_code_status", {});
  const change = (op: "connect_claude_code" | "disconnect_claude_code") => () =>
    void request(op, {}).then(reload, toastError);
  const state = reply?.state;
  const where =
    reply &&
    `${state === "not_connected" ? "Connecting adds hooks to" : "Its hooks are in"} ${reply.settings_file}`;
  return (
    <CardRow title="Claude Code" hint={<Text>{error ?? where ?? "Checking…"}</Text>}>
      {state && <Badge tone={HOOK_STATES[state][1]}>{HOOK_STATES[state][0]}</Badge>}
      {state === "not_connected" && <Button onClick={change("connect_claude_code")}>Connect</Button>}
      {state === "outdated" && <Button onClick={change("connect_claude_code")}>Repair</Button>}
      {state && state !== "not_connected" && (
        <Button onClick={change("disconnect_claude_code")}>Disconnect</Button>
      )}
    </CardRow>
  );
}

export function Connections() {
  return (
    <Section title="Connections">
      <div className="card">
        <ClaudeCode />
        <HostedConnections />
      </div>
    </Section>
  );
}
