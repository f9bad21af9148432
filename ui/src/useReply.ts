import { useCallback, useEffect, useRef, useState } from "react";

import { messageOf } from "./design/toast";
import { type Arguments, onEvent, type Operation, type Reply, request } from "./transport";

/** Wraps `task` so that one runs at a time, and any number of calls meanwhile lead to one more run. */
export function coalesced(task: () => Promise<void>): () => Promise<void> {
  let running: Promise<void> | undefined;
  let queued: Promise<void> | undefined;
  return function run(): Promise<void> {
    if (!running) return (running = task().finally(() => (running = undefined)));
    return (queued ??= running.finally(() => (queued = undefined)).then(run, run));
  };
}

interface Outcome<Op extends Operation> {
  reply?: Reply<Op>;
  error?: string;
}

/**
 * Asks when the arguments change and, with `live`, whenever the desk does.
 * Until the answer to new arguments is there, the last one stays and `stale` is set.
 */
export function useReply<Op extends Operation>(op: Op, args: Arguments<Op>, { live = false } = {}) {
  const key = JSON.stringify(args);
  const [outcome, setOutcome] = useState<Outcome<Op> & { key?: string }>({});
  const latest = useRef<() => Promise<void>>(undefined);
  useEffect(() => {
    let wanted = true;
    const load = coalesced(async () => {
      const result: Outcome<Op> = await request(op, JSON.parse(key) as Arguments<Op>).then(
        (reply) => ({ reply }),
        (error) => ({ error: messageOf(error) }),
      );
      if (wanted) setOutcome({ ...result, key });
    });
    latest.current = load;
    void load();
    const stop = onEvent((event) => live && event.kind !== "show" && void load());
    return () => {
      wanted = false;
      stop();
    };
  }, [op, key, live]);
  const reload = useCallback(() => void latest.current?.(), []);
  return { reply: outcome.reply, error: outcome.error, stale: outcome.key !== key, reload };
}
