import { useEffect } from "react";

import type { CallId } from "../../generated/CallId";
import { onQueueChanges } from "../queue/store";
import { useReply } from "../useReply";

/** A call, kept up to date. While another loads, the last one stays and `stale` is set. */
export function useCall(id: CallId) {
  const { reply, error, stale, reload } = useReply("call", { id });
  useEffect(
    () => onQueueChanges(({ afresh, rows }) => (afresh || rows.some((row) => row.id === id)) && reload()),
    [id, reload],
  );
  return { call: reply, error, stale };
}
