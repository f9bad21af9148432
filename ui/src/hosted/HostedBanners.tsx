import "./hosted.css";

import { History } from "lucide-react";
import { useEffect, useState } from "react";
import { createPortal } from "react-dom";

import type { HostedCatchUp } from "../../generated/HostedCatchUp";
import type { HostedConnection } from "../../generated/HostedConnection";
import { Button } from "../design/Button";
import { Notice } from "../design/Notice";
import { number } from "../text/format";
import { Text } from "../text/Text";
import { AgentTools } from "./AgentTools";
import { ConnectHosted } from "./ConnectHosted";
import { followHosted, useHosted } from "./store";

/** A catch-up this small is over before anyone could read about it. */
const WORTH_SHOWING = 20;

function CatchingUp({ progress }: { progress: HostedCatchUp[] }) {
  const sum = (key: "done" | "total") => progress.reduce((all, one) => all + one[key], 0);
  const [done, total] = [sum("done"), sum("total")];
  if (total < WORTH_SHOWING) return null;
  const more = progress.some((one) => one.listing) ? " or more" : "";
  return (
    <Notice icon={History}>
      <div className="catch-up" aria-live="off">
        <span>
          <strong>Catching up on hosted sessions,</strong> newest first. Older ones may still hold calls.
        </span>
        <progress aria-label="Sessions looked at" value={done} max={total} />
        <span className="soft">{`${number(done)} of ${number(total)}${more}`}</span>
      </div>
    </Notice>
  );
}

/** Says so wherever hosted calls may be missing from the queue. */
export function HostedBanners() {
  useEffect(followHosted, []);
  const { connections, troubled, withGaps } = useHosted();
  const [renewing, setRenewing] = useState<HostedConnection>();
  const working = connections.filter(({ health }) => health.state === "live" || health.state === "retrying");
  return (
    <>
      {troubled.map(({ connection, title, health }) => {
        const isRefused = health.state === "refused";
        const renew = <Button onClick={() => setRenewing(connection)}>Enter a new key…</Button>;
        return (
          <Notice key={connection.id} tone={isRefused ? "deny" : "ask"} action={isRefused && renew}>
            <strong>
              <Text>{`Calls from ${title} ${isRefused ? "do not reach" : "may be missing from"} the queue.`}</Text>
            </strong>
            <div className="soft sentence">
              <Text>
                {health.reason ??
                  (health.state === "unwatched" ? "Nothing watches them." : "Still connecting.")}
              </Text>
            </div>
          </Notice>
        );
      })}
      <CatchingUp progress={working.flatMap(({ health }) => health.catch_up ?? [])} />
      {/* Outside the banners, whose styles and live region are not for dialogs. */}
      {createPortal(
        <>
          {withGaps?.[0] && (
            <AgentTools
              title="Connected, but some rules cannot fire"
              agents={withGaps}
              onClose={() => useHosted.setState({ withGaps: undefined })}
            />
          )}
          {renewing && <ConnectHosted replaces={renewing} onClose={() => setRenewing(undefined)} />}
        </>,
        document.body,
      )}
    </>
  );
}
