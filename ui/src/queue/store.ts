// The queue as the page knows it. Calls are held by id, so nothing that arrives or leaves moves the selection.

import { create } from "zustand";

import type { CallId } from "../../generated/CallId";
import type { QueueChanges } from "../../generated/QueueChanges";
import type { Row } from "../../generated/Row";
import type { Session } from "../../generated/Session";
import { messageOf } from "../design/toast";
import { goTo } from "../shell/store";
import { request } from "../transport";
import { coalesced } from "../useReply";

const RECENT_CALLS = 50;

export type Grouping = "none" | "session" | "tool" | "rule";

interface QueueState {
  cursor: string | null;
  failure?: string;
  /** Oldest first. */
  waiting: Row[];
  /** Settled after a wait, or denied outright. The last to end comes first. */
  recent: Row[];
  /** By key, the last active at the end. */
  sessions: Map<string, Session>;
  selected?: CallId;
  /** Counts the times that a call was brought up from outside, each of which restarts the wait before approval. */
  shows: number;
  /** Chosen to be answered together. */
  picked: CallId[];
  /** Which pane a narrow window shows. */
  pane: "list" | "call";
  session?: string;
  grouping: Grouping;
  tool: string;
  search: string;
}

const UNFILTERED = {
  selected: undefined,
  picked: [],
  pane: "list",
  session: undefined,
  tool: "",
  search: "",
} satisfies Partial<QueueState>;

export const useQueue = create<QueueState>(() => ({
  cursor: null,
  waiting: [],
  recent: [],
  sessions: new Map(),
  shows: 0,
  grouping: "none",
  ...UNFILTERED,
}));

const watchers = new Set<(changes: QueueChanges) => void>();

/** Tells of each batch of changed calls, whoever decided them. Returns the function that stops it. */
export function onQueueChanges(watcher: (changes: QueueChanges) => void): () => void {
  watchers.add(watcher);
  return () => void watchers.delete(watcher);
}

function needsNobody({ standing }: Row): boolean {
  return standing === "policy_allowed" || standing === "platform_allowed" || standing === "passed";
}

function mergeSessions(known: Map<string, Session>, { rows, sessions }: QueueChanges): Map<string, Session> {
  const merged = new Map(known);
  for (const [key, session] of known) {
    if (session.waiting_in_terminal) merged.set(key, { ...session, waiting_in_terminal: null });
  }
  for (const [key, session] of Object.entries(sessions)) merged.set(key, session);
  for (const { session: key } of rows.toSorted((a, b) => a.id - b.id)) {
    const session = merged.get(key);
    if (session && merged.delete(key)) merged.set(key, session);
  }
  return merged;
}

function merge(state: QueueState, changes: QueueChanges): Partial<QueueState> {
  const known = changes.afresh ? { waiting: [], recent: [], sessions: new Map<string, Session>() } : state;
  const sessions = mergeSessions(known.sessions, changes);
  const rows = changes.rows.filter((row) => !needsNobody(row));
  if (rows.length === 0 && !changes.afresh) return { sessions };
  const changed = new Set(rows.map((row) => row.id));
  const stillWaiting = known.waiting.filter((row) => !changed.has(row.id));
  const waiting = [...stillWaiting, ...rows.filter((row) => row.standing === "waiting")].sort(
    (a, b) => a.id - b.id,
  );
  const ended = rows.filter((row) => row.standing !== "waiting").sort((a, b) => b.id - a.id);
  const recent = [...ended, ...known.recent.filter((row) => !changed.has(row.id))].slice(0, RECENT_CALLS);
  const picked = state.picked.filter((id) => waiting.some((row) => row.id === id));
  return { sessions, waiting, recent, picked };
}

export const refreshQueue = coalesced(async () => {
  try {
    const { cursor } = useQueue.getState();
    const changes = await request("queue", { cursor });
    // Entering or leaving the sample leads to another store, where the same numbers are other calls.
    const isOtherStore = cursor !== null && cursor.split(":")[0] !== changes.cursor.split(":")[0];
    useQueue.setState((state) => ({
      ...merge(state, changes),
      ...(isOtherStore && UNFILTERED),
      cursor: changes.cursor,
      failure: undefined,
    }));
    watchers.forEach((watcher) => watcher(changes));
  } catch (error) {
    useQueue.setState({ failure: messageOf(error) });
  }
});

export function select(id: CallId | undefined): void {
  useQueue.setState({ selected: id, pane: id === undefined ? "list" : "call" });
}

export function selectOldestUnlessBusy(): void {
  const { waiting, selected } = useQueue.getState();
  if (waiting[0] && !waiting.some((row) => row.id === selected))
    useQueue.setState({ selected: waiting[0].id });
}

export function showSession(session: string | undefined): void {
  const { waiting, selected } = useQueue.getState();
  const members = waiting.filter((row) => session === undefined || row.session === session);
  useQueue.setState({
    ...UNFILTERED,
    session,
    selected: (members.find((row) => row.id === selected) ?? members[0])?.id,
  });
  goTo("queue");
}

/** Opens the queue on this call or, with none, on the one that has waited longest. */
export async function showCall(id: CallId | null): Promise<void> {
  useQueue.setState((state) => ({ shows: state.shows + 1 }));
  await refreshQueue();
  if (id === null && useQueue.getState().waiting.length === 0) return;
  useQueue.setState({ session: undefined, tool: "", search: "" });
  if (id === null) selectOldestUnlessBusy();
  else select(id);
  goTo("queue");
}

/** Each picked call is shown whole before it is answered, and nobody reads more than this. */
export const MOST_PICKED = 50;

export function togglePick(id: CallId): void {
  useQueue.setState(({ picked }) => ({
    picked: picked.includes(id)
      ? picked.filter((other) => other !== id)
      : [...picked, id].slice(0, MOST_PICKED),
  }));
}
