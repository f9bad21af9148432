import { useEffect, useMemo, useState } from "react";
import { useShallow } from "zustand/react/shallow";

import type { Row } from "../../generated/Row";
import { toastError } from "../design/toast";
import { toolLabel } from "../text/format";
import { request } from "../transport";
import { useLatest } from "../useLatest";
import { coalesced } from "../useReply";
import { useSessionNames } from "./sessions";
import { type Grouping, onQueueChanges, useQueue } from "./store";

/** A call stands for itself, so that a long queue is not wrapped anew each time that it changes. */
export type Item =
  | (Row & { kind?: undefined })
  | { kind: "heading"; title: string; size?: number; isSession?: boolean }
  | { kind: "terminal"; session: string }
  | { kind: "nothing" }
  | { kind: "more"; load: () => void };

const TIMELINE_PAGE = 200;
const NO_ROWS: Row[] = [];
const NO_ITEMS: Item[] = [];

/** Every call of the chosen session, newest first. */
function useTimeline(key: string | undefined) {
  const source = useQueue((state) => state.sessions.get(key ?? "")?.source);
  const id = useQueue((state) => state.sessions.get(key ?? "")?.id);
  const [limit, setLimit] = useState(TIMELINE_PAGE);
  const [loaded, setLoaded] = useState<{ key?: string; rows: Row[] }>();
  useEffect(() => {
    if (source === undefined || id === undefined) return;
    let isWanted = true;
    const load = coalesced(() =>
      request("timeline", { source, session_id: id, before: null, limit }).then(
        (rows) => void (isWanted && setLoaded({ key, rows })),
        toastError,
      ),
    );
    void load();
    const stop = onQueueChanges(({ rows }) => rows.some((row) => row.session === key) && void load());
    return () => {
      isWanted = false;
      stop();
    };
  }, [key, source, id, limit]);
  const rows = loaded && loaded.key === key ? loaded.rows : NO_ROWS;
  const loadMore = useMemo(
    () => (rows.length === limit ? () => setLimit(limit * 2) : undefined),
    [rows, limit],
  );
  return { rows, loadMore };
}

/** What matches the search, which looks through whole inputs. Nothing while there is no search. */
function useMatches(text: string, settled: Row[]) {
  const arrivals = useQueue((state) => state.arrivals);
  const sessions = useQueue((state) => state.sessions);
  const nameOf = useSessionNames();
  const { good, error } = useLatest(
    "search",
    text ? { text, also: settled.map((row) => row.id) } : null,
    arrivals,
  );
  useEffect(() => void (error && toastError(error)), [error]);
  return useMemo(() => {
    if (!good) return undefined;
    const { text } = good.args;
    const named = [...sessions.keys()].filter((key) =>
      nameOf(key).toLowerCase().includes(text.toLowerCase()),
    );
    return { text, ids: new Set(good.reply), sessions: new Set(named) };
  }, [good, sessions, nameOf]);
}

const GROUP_KEYS: Record<Exclude<Grouping, "none">, (row: Row) => string> = {
  session: (row) => row.session,
  tool: (row) => toolLabel(row.tool),
  rule: (row) => row.rule_id ?? "No rule",
};

function grouped(rows: Row[], grouping: Grouping): [string, Row[]][] {
  if (grouping === "none") return rows.length > 0 ? [["Waiting", rows]] : [];
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    const key = GROUP_KEYS[grouping](row);
    (groups.get(key) ?? groups.set(key, []).get(key))?.push(row);
  }
  return [...groups];
}

interface Listing {
  /** What waits, then what has ended, with the headings between. */
  items: Item[];
  /** The calls among them, and those of the calls that wait, both in the order shown. */
  rows: Row[];
  waiting: Row[];
  /** The search that they answer. */
  searched?: string;
}

/** The list as it is drawn. A call that needs nobody leaves it as it is, unless it joins the timeline. */
export function useItems(): Listing {
  const queue = useQueue((state) => state.waiting);
  const recent = useQueue((state) => state.recent);
  const session = useQueue((state) => state.session);
  const grouping = useQueue((state) => state.grouping);
  const tool = useQueue((state) => state.tool);
  const search = useQueue((state) => state.search.trim());
  const inTerminal = useQueue(
    useShallow(({ sessions }) =>
      [...sessions.keys()].filter((key) => sessions.get(key)?.waiting_in_terminal),
    ),
  );
  const { rows: timeline, loadMore } = useTimeline(session);
  const settled = session === undefined ? recent : timeline;
  const matches = useMatches(search, settled);

  return useMemo(() => {
    const passes = (row: Row) =>
      (session === undefined || row.session === session) &&
      (!tool || row.tool === tool) &&
      (!matches || matches.ids.has(row.id) || matches.sessions.has(row.session));
    const isFiltered = session !== undefined || tool || matches;
    const groups = grouped(isFiltered ? queue.filter(passes) : queue, grouping);
    const ended = settled.filter((row) => row.standing !== "waiting" && passes(row));
    const terminals = matches || tool ? [] : inTerminal.filter((key) => (session ?? key) === key);

    const sections = groups.flatMap(([title, rows]): Item[][] => [
      [{ kind: "heading", title, size: rows.length, isSession: grouping === "session" }],
      rows,
    ]);
    if (terminals.length > 0) {
      const items = terminals.map((session): Item => ({ kind: "terminal", session }));
      sections.push([{ kind: "heading", title: "Waiting in a terminal" }], items);
    }
    if (ended.length > 0) {
      if (sections.length === 0) sections.push([{ kind: "nothing" }]);
      sections.push([{ kind: "heading", title: session === undefined ? "Recent" : "Timeline" }], ended);
      if (loadMore) sections.push([{ kind: "more", load: loadMore }]);
    }
    const waiting = NO_ROWS.concat(...groups.map(([, rows]) => rows));
    return {
      items: NO_ITEMS.concat(...sections),
      rows: waiting.concat(ended),
      waiting,
      searched: matches?.text,
    };
  }, [queue, settled, inTerminal, session, grouping, tool, matches, loadMore]);
}
