import { useState } from "react";

import type { HostedHealthState } from "../../generated/HostedHealthState";
import { Button } from "../design/Button";
import { Badge, type Tone } from "../design/Notice";
import { CardRow } from "../design/Page";
import { toastError } from "../design/toast";
import { Text } from "../text/Text";
import { request } from "../transport";
import { useReply } from "../useReply";
import { ConnectHosted } from "./ConnectHosted";

const HEALTH: Record<HostedHealthState, [label: string, tone: Tone]> = {
  unwatched: ["Not watched", "ask"],
  connecting: ["Connecting", "neutral"],
  live: ["Live", "allow"],
  retrying: ["Retrying", "ask"],
  refused: ["Refused", "deny"],
  ended: ["Ended", "neutral"],
};

/** Rows for the card of connections in Settings. */
export function HostedConnections() {
  const { reply, error } = useReply("hosted_connections", {}, { live: true });
  const [isAdding, setAdding] = useState(false);
  return (
    <>
      {reply?.map(({ connection, title, health }) => (
        <CardRow
          key={connection.id}
          title={<Text>{`Hosted: ${title}`}</Text>}
          hint={
            <Text>
              {health.reason ??
                `${connection.mode === "observe" ? "Observing" : "Enforcing"} at ${connection.base_url}`}
            </Text>
          }
        >
          <Badge tone={HEALTH[health.state][1]}>{HEALTH[health.state][0]}</Badge>
          <Button onClick={() => void request("disconnect_hosted", { id: connection.id }).catch(toastError)}>
            Disconnect
          </Button>
        </CardRow>
      ))}
      <CardRow
        title="Hosted sessions"
        hint={error ?? "Watch Managed Agents by session, by agent or all together."}
      >
        <Button onClick={() => setAdding(true)}>Add…</Button>
        {isAdding && <ConnectHosted onClose={() => setAdding(false)} />}
      </CardRow>
    </>
  );
}
