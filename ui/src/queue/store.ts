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
  /** How many calls wait, for each session that has any. */
  tallies: Map<string, number>;
  /** Counts the calls that have joined `waiting`. */
  arrivals: number;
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
  tallies: new Map(),
  arrivals: 0,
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

/** Where the call with this id is in `waiting`, or would go. */
function placeOf(waiting: Row[], id: CallId): number {
  let [low, high] = [0, waiting.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (waiting[middle]!.id < id) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** It looks at the changed rows alone, so that a long queue costs an arrival no more than a copy. */
function merge(state: QueueState, changes: QueueChanges): Partial<QueueState> {
  const known = changes.afresh ? useQueue.getInitialState() : state;
  const sessions = mergeSessions(known.sessions, changes);
  const rows = changes.rows.filter((row) => !needsNobody(row)).sort((a, b) => a.id - b.id);
  if (rows.length === 0 && !changes.afresh) return { sessions };
  const [waiting, tallies] = [known.waiting.slice(), new Map(known.tallies)];
  let { arrivals } = state;
  for (const row of rows) {
    const place = placeOf(waiting, row.id);
    const [waited, waits] = [Number(waiting[place]?.id === row.id), Number(row.standing === "waiting")];
    waiting.splice(place, waited, ...(waits ? [row] : []));
    const tally = (tallies.get(row.session) ?? 0) + waits - waited;
    if (tally > 0) tallies.set(row.session, tally);
    else tallies.delete(row.session);
    if (waits > waited) arrivals++;
  }
  const changed = new Set(rows.map((row) => row.id));
  const ended = rows.filter((row) => row.standing !== "waiting").reverse();
  const recent = [...ended, ...known.recent.filter((row) => !changed.has(row.id))].slice(0, RECENT_CALLS);
  const picked = state.picked.filter((id) => waiting[placeOf(waiting, id)]?.id === id);
  return { sessions, waiting, tallies, arrivals, recent, picked };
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
