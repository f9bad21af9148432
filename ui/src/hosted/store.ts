import { create } from "zustand";

import type { HostedConnectionStatus } from "../../generated/HostedConnectionStatus";
import type { HostedOversight } from "../../generated/HostedOversight";
import { messageOf } from "../design/toast";
import { onEvent, request } from "../transport";
import { coalesced } from "../useReply";

/** A retry or a handover that passes within this time is not worth moving the screen for. */
const PASSING_MS = 3000;
const POLL_MS = 1000;

interface HostedState {
  connections: HostedConnectionStatus[];
  /** Those whose calls do not, or may not, reach the queue. */
  troubled: HostedConnectionStatus[];
  /** The agents of the connection just made on which some rule can never fire. */
  withGaps?: HostedOversight[];
  failure?: string;
}

export const useHosted = create<HostedState>(() => ({ connections: [], troubled: [] }));

const unwellSince = new Map<string, number>();

function isTroubled({ connection: { id }, health: { state } }: HostedConnectionStatus): boolean {
  if (state === "live" || state === "ended") {
    unwellSince.delete(id);
    return false;
  }
  const since = unwellSince.get(id) ?? performance.now();
  unwellSince.set(id, since);
  return state === "refused" || performance.now() - since >= PASSING_MS;
}

/** Most looks find nothing new, and should draw nothing. */
function change(part: Partial<HostedState>): void {
  const before = useHosted.getState();
  if (JSON.stringify({ ...before, ...part }) !== JSON.stringify(before)) useHosted.setState(part);
}

const refreshHosted = coalesced(async () => {
  try {
    const connections = await request("hosted_connections", {});
    change({ connections, troubled: connections.filter(isTroubled), failure: undefined });
  } catch (error) {
    change({ failure: messageOf(error) });
  }
});

/** Keeps the store current until the returned function is called. */
export function followHosted(): () => void {
  // Counts, and the death of a watcher in another process, ring no bell. And most rings are about calls.
  let hasRung = false;
  const stop = onEvent((event) => (event.kind === "status" ? void refreshHosted() : (hasRung = true)));
  const timer = setInterval(() => {
    if (hasRung || useHosted.getState().connections.length > 0) void refreshHosted();
    hasRung = false;
  }, POLL_MS);
  void refreshHosted();
  return () => {
    stop();
    clearInterval(timer);
  };
}

/** Whether an empty queue may not be the whole truth. */
export function useMayMissCalls(): boolean {
  return useHosted(
    ({ connections, troubled }) => troubled.length > 0 || connections.some((it) => it.health.catch_up),
  );
}
