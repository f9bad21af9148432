import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useRef } from "react";

import { count } from "../text/format";
import { type Line, rowsOf } from "./lines";

const ROW_HEIGHT = 20;

/** Draws only the lines in view, so that megabytes scroll freely. */
export function LongCode({ lines, draw }: { lines: Line[]; draw: (line: Line) => ReactNode }) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => rowsOf(lines[index]!) * ROW_HEIGHT,
    overscan: 8,
  });
  const below = lines.length - 1 - (list.range?.endIndex ?? 0);
  return (
    <>
      <div
        ref={scroller}
        className="long-code"
        tabIndex={0}
        role="group"
        aria-label="Whole text"
        data-scrolls
      >
        <div style={{ height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ index, start }) => (
            <div key={index} ref={list.measureElement} data-index={index} style={{ top: start }}>
              {draw(lines[index]!)}
            </div>
          ))}
        </div>
      </div>
      <div className="fold">{below > 0 ? `${count(below, "more line")} below` : "End of the text"}</div>
    </>
  );
}
