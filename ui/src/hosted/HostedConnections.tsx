import { Pencil, Unplug } from "lucide-react";
import { useState } from "react";

import type { HostedConnectionStatus } from "../../generated/HostedConnectionStatus";
import type { HostedHealthState } from "../../generated/HostedHealthState";
import { Button, IconButton } from "../design/Button";
import { Confirm } from "../design/Confirm";
import { Badge, type Tone } from "../design/Notice";
import { CardRow } from "../design/Page";
import { count, number } from "../text/format";
import { Text } from "../text/Text";
import { request } from "../transport";
import { useReply } from "../useReply";
import { AgentTools } from "./AgentTools";
import { ConnectHosted } from "./ConnectHosted";
import { useHosted } from "./store";

const HEALTH: Record<HostedHealthState, [label: string, tone: Tone]> = {
  unwatched: ["Not watched", "ask"],
  connecting: ["Connecting", "neutral"],
  live: ["Live", "allow"],
  retrying: ["Retrying", "ask"],
  refused: ["Refused", "deny"],
  ended: ["Ended", "neutral"],
};

function facts({ connection, health }: HostedConnectionStatus): string {
  const { following, polled, catch_up } = health;
  return [
    connection.mode === "observe" ? "Observing" : "Enforcing",
    new URL(connection.base_url).host,
    health.state === "live" && `following ${count(following, "session")}`,
    health.state === "live" && polled > 0 && `${number(polled)} by polling`,
    health.state === "live" &&
      catch_up &&
      `caught up on ${number(catch_up.done)} of ${number(catch_up.total)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function ConnectionRow({ status }: { status: HostedConnectionStatus }) {
  const { connection, title, health } = status;
  const [open, setOpen] = useState<"tools" | "change" | "remove">();
  const close = () => setOpen(undefined);
  const agents = useReply("hosted_agents", { id: connection.id });
  const hasGaps = agents.reply?.some((agent) => agent.gaps.length > 0);
  const hint = (
    <>
      <Text>{facts(status)}</Text>
      {health.reason && (
        <div className="sentence">
          <Text>{health.reason}</Text>
        </div>
      )}
      {hasGaps && (
        <div>
          <button type="button" className="link gap" onClick={() => setOpen("tools")}>
            Some of your rules can never fire here
          </button>
        </div>
      )}
    </>
  );
  return (
    <CardRow title={<Text>{`Hosted: ${title}`}</Text>} hint={hint}>
      <Badge tone={HEALTH[health.state][1]}>{HEALTH[health.state][0]}</Badge>
      <Button onClick={() => setOpen("tools")}>Tools…</Button>
      <IconButton icon={Pencil} label="Change the key or the mode" onClick={() => setOpen("change")} />
      <IconButton icon={Unplug} label="Disconnect" onClick={() => setOpen("remove")} />
      {open === "tools" && (
        <AgentTools title={`Tools of ${title}`} agents={agents.reply} error={agents.error} onClose={close} />
      )}
      {open === "change" && <ConnectHosted replaces={connection} onClose={close} />}
      {open === "remove" && (
        <Confirm
          title="Disconnect?"
          verb="Disconnect"
          onConfirm={() => request("disconnect_hosted", { id: connection.id })}
          onClose={close}
        >
          <Text>{`Sayso forgets the key and stops watching ${title}.`}</Text> Calls that wait there leave the
          queue unanswered, unless another connection covers them.
        </Confirm>
      )}
    </CardRow>
  );
}

/** Rows for the card of connections in Settings. */
export function HostedConnections() {
  const { connections, failure } = useHosted();
  const [isAdding, setAdding] = useState(false);
  return (
    <>
      {connections.map((status) => (
        <ConnectionRow key={status.connection.id + status.connection.saved_at} status={status} />
      ))}
      <CardRow
        title="Hosted sessions"
        hint={<Text>{failure ?? "Watch Managed Agents by session, by agent or all together."}</Text>}
      >
        <Button onClick={() => setAdding(true)}>Add…</Button>
        {isAdding && <ConnectHosted onClose={() => setAdding(false)} />}
      </CardRow>
    </>
  );
}
