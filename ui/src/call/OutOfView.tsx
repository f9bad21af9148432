import { ArrowDown } from "lucide-react";
import { type RefObject, useEffect, useState } from "react";

import { count } from "../text/format";

const LINE_HEIGHT = 20;

/** Says how much of `content` lies below the edge of the scrolling element that this is placed in. */
export function OutOfView({
  content,
  of = " of input",
}: {
  content: RefObject<HTMLElement | null>;
  of?: string;
}) {
  const [lines, setLines] = useState(0);
  const [anchor, setAnchor] = useState<HTMLElement | null>(null);
  const scroller = anchor?.parentElement;
  useEffect(() => {
    const element = content.current;
    if (!scroller || !element) return;
    const measure = () => {
      const below = element.getBoundingClientRect().bottom - scroller.getBoundingClientRect().bottom;
      setLines(Math.max(0, Math.round(below / LINE_HEIGHT)));
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    observer.observe(scroller);
    scroller.addEventListener("scroll", measure, { passive: true });
    return () => {
      observer.disconnect();
      scroller.removeEventListener("scroll", measure);
    };
  }, [scroller, content]);
  return (
    <div ref={setAnchor} className="out-of-view">
      {lines > 0 && (
        <button type="button" onClick={() => scroller?.scrollBy(0, scroller.clientHeight * 0.8)}>
          <ArrowDown aria-hidden />
          About {count(lines, "more line")}
          {of} below
        </button>
      )}
    </div>
  );
}
