import "./queue.css";

import { CheckCheck, CircleDashed, MousePointerClick, SearchX, X } from "lucide-react";
import { useState } from "react";

import type { CallId } from "../../generated/CallId";
import type { Outcome } from "../../generated/Outcome";
import { Back } from "../call/Back";
import { CallView, UnreadableCall } from "../call/CallView";
import { useCall } from "../call/useCall";
import { Button, IconButton } from "../design/Button";
import { Keys } from "../design/Keys";
import { Empty } from "../design/Page";
import { useMayMissCalls } from "../hosted/store";
import { useCommands } from "../keys/commands";
import { useShell } from "../shell/store";
import { count } from "../text/format";
import { Welcome } from "../welcome/Welcome";
import { Actions, ANSWER_KEYS } from "./Actions";
import { Batch } from "./Batch";
import { List } from "./List";
import { ListHeader } from "./ListHeader";
import { MOST_PICKED, select, showSession, togglePick, useQueue } from "./store";
import { useItems } from "./useItems";

interface CallPaneProps {
  id: CallId;
  neighbours: (CallId | undefined)[];
  onAnswered: (id: CallId) => void;
}

function CallPane({ id, neighbours, onAnswered }: CallPaneProps) {
  const { call, error } = useCall(id, neighbours);
  const back = <Back onClick={() => useQueue.setState({ pane: "list" })} />;
  if (!call) return error && <UnreadableCall why={error} lead={back} />;
  return (
    <>
      <CallView call={call} lead={back} onOpen={select} />
      <Actions
        key={call.row.id}
        call={call}
        isCurrent={call.row.id === id}
        onAnswered={() => onAnswered(call.row.id)}
      />
    </>
  );
}

function Triage() {
  const mayMissCalls = useMayMissCalls();
  const calmIcon = mayMissCalls ? CircleDashed : CheckCheck;
  const { items, rows, waiting, searched } = useItems();
  const selected = useQueue((state) => state.selected);
  const picked = useQueue((state) => state.picked);
  const pane = useQueue((state) => state.pane);
  const session = useQueue((state) => state.session);
  const isFiltered = useQueue((state) => state.search !== "" || state.tool !== "");
  const isLoaded = useQueue((state) => state.cursor !== null);
  const [batch, setBatch] = useState<{ ids: CallId[]; outcome: Outcome }>();
  const place = rows.findIndex((row) => row.id === selected);
  const isOnWaiting = rows[place]?.standing === "waiting";

  function move(step: number) {
    const { selected } = useQueue.getState();
    const index = rows.findIndex((row) => row.id === selected);
    const next = index < 0 ? rows[0] : rows[index + step];
    if (next) useQueue.setState({ selected: next.id });
  }

  /** After the reviewer's own answer, and only then, the selection moves by itself. */
  function moveOn(answered: CallId[]) {
    const state = useQueue.getState();
    if (state.selected === undefined || !answered.includes(state.selected)) return;
    const index = waiting.findIndex((row) => row.id === state.selected);
    const candidates = [...waiting.slice(index + 1), ...waiting.slice(0, index + 1).reverse()];
    const stillWaiting = new Set(state.waiting.map((row) => row.id));
    const next = candidates.find((row) => !answered.includes(row.id) && stillWaiting.has(row.id));
    useQueue.setState(next ? { selected: next.id } : { selected: undefined, pane: "list" });
  }

  function stepBack() {
    if (picked.length > 0) useQueue.setState({ picked: [] });
    else if (isFiltered) useQueue.setState({ search: "", tool: "" });
    else if (session !== undefined) showSession(undefined);
    else select(undefined);
  }

  const selectFirst = () => rows[0] && useQueue.setState({ selected: rows[0].id });
  const review = (outcome: Outcome) => () => setBatch({ ids: picked, outcome });
  const group = "Queue";
  useCommands([
    { title: "Next call", group, keys: ["J", "ArrowDown"], repeats: true, run: () => move(1) },
    { title: "Previous call", group, keys: ["K", "ArrowUp"], repeats: true, run: () => move(-1) },
    { title: "Go to the oldest waiting call", group, keys: ["G"], run: selectFirst },
    {
      title: "Select or deselect this call",
      group,
      keys: ["X"],
      disabled: !isOnWaiting,
      run: () => selected && togglePick(selected),
    },
    {
      title: `Select all that wait, up to ${MOST_PICKED}`,
      group,
      keys: ["Shift+X"],
      disabled: waiting.length === 0,
      run: () => useQueue.setState({ picked: waiting.slice(0, MOST_PICKED).map((row) => row.id) }),
    },
    { title: "Clear the selection or the filters", group, keys: ["Escape"], keyOnly: true, run: stepBack },
    {
      title: "Show this session's timeline",
      group: "Call",
      keys: ["T"],
      disabled: place < 0,
      run: () => showSession(rows[place]?.session),
    },
    ...ANSWER_KEYS,
    ...(picked.length > 0
      ? [
          { title: "Approve the selected calls…", group: "Answer", keys: ["A"], run: review("allow") },
          { title: "Deny the selected calls…", group: "Answer", keys: ["D"], run: review("deny") },
        ]
      : []),
  ]);

  return (
    <div className={`triage on-${selected === undefined ? "list" : pane}`}>
      <section className="list-pane" aria-label="Queue" data-searched={searched}>
        <ListHeader onLeaveSearch={selectFirst} />
        {items.length > 0 && <List items={items} isFiltered={isFiltered} />}
        {items.length === 0 && isFiltered && <Empty icon={SearchX} title="No call matches" />}
        {items.length === 0 && !isFiltered && isLoaded && (
          <Empty icon={calmIcon} title={mayMissCalls ? "Calls may be missing" : "Nothing waits for you"} />
        )}
        {picked.length > 0 && (
          <div className="actions picked">
            <IconButton
              icon={X}
              label="Clear the selection"
              onClick={() => useQueue.setState({ picked: [] })}
            />
            <span className="grow truncate">{picked.length} selected</span>
            <Button shortcut="D" onClick={review("deny")}>
              Deny…
            </Button>
            <Button shortcut="A" onClick={review("allow")}>
              Approve…
            </Button>
          </div>
        )}
        <span className="unseen" role="status">
          {count(waiting.length, "call")} waiting
        </span>
      </section>
      <section className="call-pane" aria-label="Selected call">
        {selected !== undefined ? (
          <CallPane
            id={selected}
            neighbours={[rows[place - 1]?.id, rows[place + 1]?.id]}
            onAnswered={(id) => moveOn([id])}
          />
        ) : waiting.length > 0 ? (
          <Empty icon={MousePointerClick} title={`${count(waiting.length, "call")} waiting`}>
            Click one, or press <Keys keys="J" /> for the oldest.
          </Empty>
        ) : (
          isLoaded && (
            <Empty icon={calmIcon} title={isFiltered || mayMissCalls ? "No call selected" : "All clear"}>
              When an agent needs your say, its call appears in the queue.
            </Empty>
          )
        )}
      </section>

      {batch && <Batch {...batch} onAnswered={() => moveOn(batch.ids)} onClose={() => setBatch(undefined)} />}
    </div>
  );
}

export function QueueScreen() {
  const isFirstStart = useShell((state) => state.status?.first_start);
  const isEmpty = useQueue((state) => state.sessions.size === 0);
  return isFirstStart && isEmpty ? <Welcome /> : <Triage />;
}
