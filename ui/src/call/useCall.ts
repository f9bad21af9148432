import { useEffect } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import type { CallId } from "../../generated/CallId";
import { onQueueChanges } from "../queue/store";
import { request } from "../transport";
import { useReply } from "../useReply";

/** The calls beside the shown one, so that a step to either is drawn in the same frame as the key press. */
let nearby = new Map<CallId, { call?: CallDetail }>();

onQueueChanges(({ afresh, rows }) => {
  if (afresh) nearby.clear();
  for (const { id } of rows) nearby.delete(id);
});

function fetchAhead(id: CallId): { call?: CallDetail } {
  const entry: { call?: CallDetail } = {};
  // A failure is reported if and when the call is shown.
  request("call", { id }).then(
    (call) => (entry.call = call),
    () => {},
  );
  return entry;
}

/**
 * A call, kept up to date. `stale` is set until the desk has answered for this id. Meanwhile `call` is a copy
 * that was fetched ahead, if this id was among the last `neighbours`, and else the call before.
 */
export function useCall(id: CallId, neighbours: (CallId | undefined)[] = []) {
  const { reply, error, stale, reload } = useReply("call", { id });
  useEffect(
    () => onQueueChanges(({ afresh, rows }) => (afresh || rows.some((row) => row.id === id)) && reload()),
    [id, reload],
  );
  const [previous, next] = neighbours;
  useEffect(() => {
    if (stale || !reply) return;
    const wanted = [previous, next].filter((other) => other !== undefined);
    nearby = new Map(wanted.map((other) => [other, nearby.get(other) ?? fetchAhead(other)]));
    nearby.set(reply.row.id, { call: reply });
  }, [stale, reply, previous, next]);
  return { call: (stale && nearby.get(id)?.call) || reply, error, stale };
}
