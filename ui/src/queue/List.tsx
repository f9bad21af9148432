import { useVirtualizer } from "@tanstack/react-virtual";
import { Check, CheckCheck, CircleDashed, MessageCircleQuestion } from "lucide-react";
import { memo, useCallback, useEffect, useLayoutEffect, useRef } from "react";

import type { Row } from "../../generated/Row";
import { RowSummary } from "../call/RowSummary";
import { ToolIcon } from "../call/ToolIcon";
import { useListFocus } from "../design/useListFocus";
import { useMayMissCalls } from "../hosted/store";
import { number } from "../text/format";
import { Text } from "../text/Text";
import { useSessionNames } from "./sessions";
import { select, togglePick, useQueue } from "./store";
import type { Item } from "./useItems";

const HEIGHTS = { heading: 32, row: 56, terminal: 56, nothing: 56, more: 32 };

const Option = memo(function Option({ row, where }: { row: Row; where: string | null }) {
  const isSelected = useQueue((state) => state.selected === row.id);
  const isPicked = useQueue((state) => state.picked.includes(row.id));
  const pick = (
    <span
      className="pick"
      title="Select (X)"
      onClick={(event) => {
        event.stopPropagation();
        togglePick(row.id);
      }}
    >
      <ToolIcon tool={row.tool} />
      <span className="box">{isPicked && <Check aria-hidden />}</span>
    </span>
  );
  return (
    <div
      id={`call-${row.id}`}
      className="row"
      role="option"
      aria-selected={isSelected}
      aria-checked={isPicked || undefined}
      data-id={row.id}
      onClick={() => select(row.id)}
    >
      <RowSummary row={row} where={where} lead={row.standing === "waiting" ? pick : undefined} />
    </div>
  );
});

function LoadMore({ load }: { load: () => void }) {
  useEffect(load, [load]);
  return <div className="heading">Loading…</div>;
}

export function List({ items, isFiltered }: { items: Item[]; isFiltered: boolean }) {
  const mayMissCalls = useMayMissCalls();
  const scroller = useRef<HTMLDivElement>(null);
  const selected = useQueue((state) => state.selected);
  const inSession = useQueue((state) => state.session !== undefined);
  const sessions = useQueue((state) => state.sessions);
  const nameOf = useSessionNames();
  useListFocus(scroller, selected);
  const list = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => HEIGHTS[items[index]?.kind ?? "row"],
    // A new function makes the virtualizer ask for the heights again.
    getItemKey: useCallback(
      (index: number) => {
        const item = items[index]!;
        return item.kind ? `at ${index}` : item.id;
      },
      [items],
    ),
    overscan: 4,
    scrollPaddingStart: HEIGHTS.heading,
  });

  // Only a change of selection scrolls. An arrival does not.
  const scrolledTo = useRef<number>(undefined);
  useLayoutEffect(() => {
    if (scrolledTo.current === selected) return;
    const index = items.findIndex((item) => !item.kind && item.id === selected);
    if (index < 0) return;
    scrolledTo.current = selected;
    list.scrollToIndex(index);
  }, [selected, items, list]);

  function draw(item: Item) {
    switch (item.kind) {
      case undefined:
        return <Option row={item} where={inSession ? item.rule_id : nameOf(item.session)} />;
      case "heading":
        return (
          <div className="heading" aria-hidden>
            <span className="truncate">
              <Text>{item.isSession ? nameOf(item.title) : item.title}</Text>
            </span>
            {item.size !== undefined && <span className="numeric">{number(item.size)}</span>}
          </div>
        );
      case "terminal":
        return (
          <div className="row inert" role="option" aria-disabled aria-selected={false}>
            <div className="summary">
              <MessageCircleQuestion aria-hidden className="faint" />
              <span className="truncate tool">
                <Text>{nameOf(item.session)}</Text>
              </span>
              <span className="hint">Answer it there</span>
              <span className="truncate gist whole">
                <Text>{sessions.get(item.session)?.waiting_in_terminal ?? ""}</Text>
              </span>
            </div>
          </div>
        );
      case "nothing":
        return (
          <div className="row inert inline faint" aria-hidden>
            {mayMissCalls ? <CircleDashed /> : <CheckCheck />}
            {isFiltered
              ? "No waiting call matches"
              : mayMissCalls
                ? "Calls may be missing"
                : "Nothing waits for you"}
          </div>
        );
      case "more":
        return <LoadMore load={item.load} />;
    }
  }

  const drawn = list.getVirtualItems();
  const isDrawn = drawn.some(({ key }) => key === selected);
  return (
    <div
      ref={scroller}
      className="list"
      role="listbox"
      aria-label="Calls"
      onKeyDown={(event) => event.key === "Enter" && select(selected)}
      tabIndex={0}
      aria-activedescendant={isDrawn ? `call-${selected}` : undefined}
    >
      <div style={{ height: list.getTotalSize() + 8 }}>
        {drawn.map(({ key, index, start, size }) => (
          <div key={key} style={{ top: start, height: size }}>
            {draw(items[index]!)}
          </div>
        ))}
      </div>
    </div>
  );
}
