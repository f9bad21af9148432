import { useVirtualizer } from "@tanstack/react-virtual";
import { memo, useEffect, useRef } from "react";

import type { CallId } from "../../generated/CallId";
import type { HistoryRow } from "../../generated/HistoryRow";
import { RowSummary } from "../call/RowSummary";
import { useListFocus } from "../design/useListFocus";
import { ownName } from "../queue/sessions";
import { usePreference } from "../shell/store";

const ROW_HEIGHT = 56;

const Summary = memo(function Summary({ row, session }: HistoryRow) {
  const givenName = usePreference("session_names")?.[row.session];
  return <RowSummary row={row} where={givenName ?? ownName(session)} />;
});

interface Props {
  /** When it changes, the list starts at its top again. */
  filterKey?: string;
  rows: HistoryRow[];
  next: CallId | null;
  selected?: CallId;
  onSelect: (id: CallId) => void;
  onMore: () => void;
}

export function HistoryList({ filterKey, rows, next, selected, onSelect, onMore }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length + Number(next !== null),
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 2,
    paddingStart: 6,
    paddingEnd: 6,
  });
  const drawn = list.getVirtualItems();
  const showsEnd = drawn.at(-1)?.index === rows.length;
  useEffect(() => {
    if (showsEnd) onMore();
  }, [showsEnd, next, filterKey, onMore]);
  useEffect(() => void scroller.current?.scrollTo(0, 0), [filterKey]);

  useListFocus(scroller, selected);
  const index = rows.findIndex(({ row }) => row.id === selected);
  const scrolledTo = useRef<CallId>(undefined);
  useEffect(() => {
    if (index >= 0 && scrolledTo.current !== selected) list.scrollToIndex(index);
    scrolledTo.current = selected;
  }, [index, selected, list]);

  return (
    <div
      ref={scroller}
      className="list"
      role="listbox"
      aria-label="Past calls"
      tabIndex={0}
      aria-activedescendant={drawn.some((item) => item.index === index) ? `past-${selected}` : undefined}
    >
      <div style={{ height: list.getTotalSize() }}>
        {drawn.map(({ index, start, size }) => {
          const found = rows[index];
          const id = found?.row.id;
          return (
            <div key={index} style={{ top: start, height: size }}>
              {found && id ? (
                <div
                  id={`past-${id}`}
                  className="row"
                  role="option"
                  aria-selected={id === selected}
                  aria-posinset={index + 1}
                  aria-setsize={next === null ? rows.length : -1}
                  data-id={id}
                  onClick={() => onSelect(id)}
                >
                  <Summary {...found} />
                </div>
              ) : (
                <div className="row inert faint" role="option" aria-disabled aria-selected={false}>
                  Looking further back…
                </div>
              )}
            </div>
          );
        })}
      </div>
    </div>
  );
}
