import { FlaskConical } from "lucide-react";

import type { Overview } from "../../generated/Overview";
import { Button } from "../design/Button";
import { Notice } from "../design/Notice";
import { toastError } from "../design/toast";
import { HostedBanners } from "../hosted/HostedBanners";
import { useQueue } from "../queue/store";
import { count } from "../text/format";
import { Text } from "../text/Text";
import { request } from "../transport";
import { useShell } from "./store";

/** What holds on every screen, and must not be mistaken for a quiet desk. */
export function Banners({ status }: { status: Overview }) {
  const failure = useQueue((state) => state.failure);
  const statusFailure = useShell((state) => state.failure);
  const leave = (
    <Button onClick={() => void request("end_sample", {}).catch(toastError)}>Leave the sample</Button>
  );
  return (
    <div className="banners" role="status">
      {status.sample && (
        <Notice tone="accent" icon={FlaskConical} action={status.permitted.includes("end_sample") && leave}>
          <strong>Sample.</strong>{" "}
          <span className="wide-only">These calls are made up. Nothing runs and nothing is kept.</span>{" "}
          {status.waiting_behind_sample > 0 && (
            <strong>{count(status.waiting_behind_sample, "real call")} waiting.</strong>
          )}
        </Notice>
      )}
      {status.broken_policy && (
        <Notice tone="ask">
          <Text>{status.broken_policy}</Text>
          <div className="soft">
            Until it is mended, the last good deny rules hold and every other call is asked.
          </div>
        </Notice>
      )}
      {status.permitted.includes("hosted_connections") && <HostedBanners />}
      {status.team?.trouble && (
        <Notice tone="ask">
          <strong>The team's calls are out of date.</strong> <Text>{status.team.trouble}</Text>
        </Notice>
      )}
      {failure && (
        <Notice tone="deny">
          <strong>The queue is out of date.</strong> <Text>{failure}</Text>
        </Notice>
      )}
      {statusFailure && !failure && (
        <Notice tone="deny">
          <strong>The desk's state is out of date.</strong> <Text>{statusFailure}</Text>
        </Notice>
      )}
    </div>
  );
}
