import { useCallback, useEffect, useRef, useState } from "react";

import type { CallId } from "../../generated/CallId";
import type { HistoryRow } from "../../generated/HistoryRow";
import type { LogFilter } from "../../generated/LogFilter";
import { messageOf } from "../design/toast";
import { onEvent, request } from "../transport";
import { coalesced } from "../useReply";

interface Results {
  /** The filter that they are for. */
  key?: string;
  rows: HistoryRow[];
  next: CallId | null;
  error?: string;
}

/** The calls that match, newest first. While another filter's are on their way, the last ones stay. */
export function useHistory(filter: LogFilter) {
  const key = JSON.stringify(filter);
  const [results, setResults] = useState<Results>({ rows: [], next: null });
  const more = useRef<() => void>(undefined);
  useEffect(() => {
    let [isWanted, shown] = [true, { rows: [], next: null } as Results];
    const page = (before?: CallId) => request("history", { ...(JSON.parse(key) as LogFilter), before });
    const show = (change: Partial<Results>) => isWanted && setResults((shown = { ...shown, key, ...change }));
    const fail = (error: unknown) => void show({ error: messageOf(error) });

    const loadNewest = coalesced(() =>
      page().then(({ rows, next }) => {
        // The pages below stay, unless so much has arrived that there would be a gap above them.
        const joinsUp = next !== null && shown.key === key && next <= (shown.rows[0]?.row.id ?? 0);
        const older = joinsUp ? shown.rows.filter(({ row }) => row.id < next) : [];
        show({ rows: [...rows, ...older], next: older.length > 0 ? shown.next : next, error: undefined });
      }, fail),
    );
    const loadOlder = coalesced(async () => {
      const before = shown.next;
      if (before === null || !isWanted) return;
      await page(before).then(
        ({ rows, next }) => shown.next === before && show({ rows: [...shown.rows, ...rows], next }),
        fail,
      );
    });
    more.current = () => void loadOlder();
    void loadNewest();
    const stop = onEvent((event) => event.kind === "changed" && void loadNewest());
    return () => {
      isWanted = false;
      stop();
    };
  }, [key]);
  const loadMore = useCallback(() => more.current?.(), []);
  return { ...results, stale: results.key !== key, loadMore };
}

/** Brings the search index up to date while the history is open. Returns how many rows are left. */
export function useIndexing(): number | undefined {
  const [left, setLeft] = useState<number>();
  useEffect(() => {
    let isWanted = true;
    const catchUp = coalesced(async () => {
      for (let rows = 1; rows > 0 && isWanted;) {
        // Without its index a search is slower, and finds the same.
        setLeft((rows = await request("history_index", {}).catch(() => 0)));
      }
    });
    void catchUp();
    const stop = onEvent((event) => event.kind === "changed" && void catchUp());
    return () => {
      isWanted = false;
      stop();
    };
  }, []);
  return left;
}
