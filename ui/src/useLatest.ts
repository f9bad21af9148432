import { useEffect, useRef, useState } from "react";

import { messageOf } from "./design/toast";
import { type Arguments, type Operation, type Reply, request } from "./transport";
import { coalesced } from "./useReply";

interface Latest<Op extends Operation> {
  /** The last good reply, with the arguments that it answers. */
  good?: { reply: Reply<Op>; args: Arguments<Op> };
  error?: string;
  key?: string;
}

/**
 * For arguments that change with every key press: one request runs at a time, and a failure keeps the last reply.
 * Another `revision` asks again. Without arguments nothing is asked, and the last reply is forgotten.
 */
export function useLatest<Op extends Operation>(
  op: Op,
  args: Arguments<Op> | null,
  revision: string | number = "",
) {
  const key = JSON.stringify([args, revision]);
  const [latest, setLatest] = useState<Latest<Op>>({});
  const wanted = useRef(key);
  const load = useRef<() => Promise<void>>(undefined);
  useEffect(() => {
    wanted.current = key;
    load.current ??= coalesced(async () => {
      const key = wanted.current;
      const [args] = JSON.parse(key) as [Arguments<Op> | null];
      if (!args) return setLatest((latest) => (latest.key ? {} : latest));
      await request(op, args).then(
        (reply) => setLatest({ good: { reply, args }, key }),
        (error) => setLatest(({ good }) => ({ good, key, error: messageOf(error) })),
      );
    });
    void load.current();
  }, [op, key]);
  const { good, error }: Latest<Op> = args ? latest : {};
  return { good, error, stale: latest.key !== key };
}
