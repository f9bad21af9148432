import { useEffect, useMemo, useState } from "react";

import type { CallId } from "../../generated/CallId";
import type { Row } from "../../generated/Row";
import { toastError } from "../design/toast";
import { toolLabel } from "../text/format";
import { request } from "../transport";
import { useSessionNames } from "./sessions";
import { type Grouping, onQueueChanges, useQueue } from "./store";

export type Item =
  | { kind: "heading"; title: string; size?: number }
  | { kind: "row"; row: Row }
  | { kind: "terminal"; session: string; what: string }
  | { kind: "nothing" }
  | { kind: "more"; load: () => void };

const TIMELINE_PAGE = 200;
const NO_ROWS: Row[] = [];

/** Every call of the chosen session, newest first. */
function useTimeline(key: string | undefined) {
  const source = useQueue((state) => state.sessions.get(key ?? "")?.source);
  const id = useQueue((state) => state.sessions.get(key ?? "")?.id);
  const [limit, setLimit] = useState(TIMELINE_PAGE);
  const [loaded, setLoaded] = useState<{ key?: string; rows: Row[] }>();
  useEffect(() => {
    if (source === undefined || id === undefined) return;
    let asked = 0;
    const load = () => {
      const turn = ++asked;
      request("timeline", { source, session_id: id, before: null, limit }).then(
        (rows) => turn === asked && setLoaded({ key, rows }),
        toastError,
      );
    };
    load();
    const stop = onQueueChanges(({ rows }) => rows.some((row) => row.session === key) && load());
    return () => {
      asked++;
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

/** The ids that match the search, which looks through whole inputs. Nothing while there is no search. */
function useMatches(text: string, waiting: Row[], settled: Row[]) {
  const [matches, setMatches] = useState<{ text: string; ids: Set<CallId> }>();
  useEffect(() => {
    if (!text) return;
    let wanted = true;
    request("search", { text, also: settled.map((row) => row.id) }).then(
      (ids) => wanted && setMatches({ text, ids: new Set(ids) }),
      toastError,
    );
    return () => void (wanted = false);
  }, [text, waiting, settled]);
  if (!text && matches) setMatches(undefined);
  return text ? matches : undefined;
}

const GROUP_KEYS: Record<Grouping, (row: Row) => string> = {
  none: () => "Waiting",
  session: (row) => row.session,
  tool: (row) => toolLabel(row.tool),
  rule: (row) => row.rule_id ?? "No rule",
};

function grouped(rows: Row[], grouping: Grouping, nameOf: (key: string) => string): Item[] {
  const groups = new Map<string, Item[]>();
  for (const row of rows) {
    const key = GROUP_KEYS[grouping](row);
    (groups.get(key) ?? groups.set(key, []).get(key))?.push({ kind: "row", row });
  }
  const items: Item[] = [];
  for (const [key, members] of groups) {
    items.push({ kind: "heading", title: grouping === "session" ? nameOf(key) : key, size: members.length });
    for (const member of members) items.push(member);
  }
  return items;
}

/** The list as it is drawn: what waits, then what has ended. `searched` is the search that it answers. */
export function useItems(): { items: Item[]; searched?: string } {
  const waiting = useQueue((state) => state.waiting);
  const recent = useQueue((state) => state.recent);
  const sessions = useQueue((state) => state.sessions);
  const session = useQueue((state) => state.session);
  const grouping = useQueue((state) => state.grouping);
  const tool = useQueue((state) => state.tool);
  const search = useQueue((state) => state.search.trim());
  const nameOf = useSessionNames();
  const timeline = useTimeline(session);
  const settled = session === undefined ? recent : timeline.rows;
  const matches = useMatches(search, waiting, settled);

  const items = useMemo(() => {
    const text = matches?.text.toLowerCase();
    const named = new Set(
      text ? [...sessions.keys()].filter((key) => nameOf(key).toLowerCase().includes(text)) : [],
    );
    const passes = (row: Row) =>
      (session === undefined || row.session === session) &&
      (!tool || row.tool === tool) &&
      (!matches || matches.ids.has(row.id) || named.has(row.session));
    const items = grouped(waiting.filter(passes), grouping, nameOf);
    const inTerminal = [...sessions].flatMap(([key, { waiting_in_terminal: what }]): Item[] =>
      what && (session ?? key) === key && !matches && !tool ? [{ kind: "terminal", session: key, what }] : [],
    );
    if (inTerminal.length > 0) items.push({ kind: "heading", title: "Waiting in a terminal" }, ...inTerminal);
    const ended = settled.filter((row) => row.standing !== "waiting" && passes(row));
    if (ended.length === 0) return items;
    if (items.length === 0) items.push({ kind: "nothing" });
    items.push({ kind: "heading", title: session === undefined ? "Recent" : "Timeline" });
    items.push(...ended.map((row): Item => ({ kind: "row", row })));
    if (timeline.loadMore) items.push({ kind: "more", load: timeline.loadMore });
    return items;
  }, [waiting, settled, sessions, session, grouping, tool, matches, nameOf, timeline.loadMore]);
  return { items, searched: matches?.text };
}
