import { UnfoldVertical } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";

import { count } from "../text/format";
import { Text } from "../text/Text";
import { fold, type Line, toLines } from "./lines";
import { LongCode } from "./LongCode";

const MOST_DRAWN_AT_ONCE = 400;

interface Props {
  lines: Line[];
  /** Longer text shows its start and its end, and says how much lies between. */
  rows?: number;
  /** False for an excerpt, whose line numbers would not be the file's. */
  numbered?: boolean;
  paint?: (line: Line) => ReactNode;
}

function emphasised({ text, words = [{ text, differs: false }] }: Line): ReactNode {
  return words.map(({ text, differs }, index) => {
    const Tag = differs ? "mark" : "span";
    return (
      <Tag key={index}>
        <Text>{text}</Text>
      </Tag>
    );
  });
}

function describe(hidden: Line[]): string {
  const characters = count(
    hidden.reduce((sum, line) => sum + line.text.length, 0),
    "character",
  );
  const whole = hidden.reduce((sum, line) => sum + Number(line.number !== undefined), 0);
  return whole > 0 ? `${count(whole, "line")} (${characters})` : characters;
}

export function Code({ lines, rows = 24, numbered = true, paint = emphasised }: Props) {
  const [unfolded, setUnfolded] = useState(false);
  const folded = useMemo(() => {
    const ends = fold(lines, rows);
    return ends && { ...ends, hidden: describe(lines.slice(ends.head, -ends.tail)) };
  }, [lines, rows]);
  const isDiff = useMemo(() => lines.some((line) => line.change), [lines]);
  const digits = String(lines.findLast((line) => line.number)?.number ?? 1).length;

  const draw = (line: Line, key?: number) => (
    <div key={key} className={`line ${line.change ?? ""}`}>
      {numbered && lines.length > 1 && (
        <span className="line-number" data-number={line.number} style={{ width: `${digits}ch` }} />
      )}
      {isDiff && <span className="line-sign">{line.change && (line.change === "added" ? "+" : "−")}</span>}
      <span className="line-text">
        {line.gap ? <span className="line-gap">{line.gap}</span> : paint(line)}
      </span>
    </div>
  );

  return (
    <div className="code mono">
      {folded && !unfolded ? (
        <>
          {lines.slice(0, folded.head).map(draw)}
          <button type="button" className="fold" onClick={() => setUnfolded(true)}>
            <UnfoldVertical aria-hidden />
            {folded.hidden} not shown. Show all
          </button>
          {lines.slice(-folded.tail).map(draw)}
        </>
      ) : lines.length > MOST_DRAWN_AT_ONCE ? (
        <LongCode lines={lines} draw={draw} />
      ) : (
        lines.map(draw)
      )}
    </div>
  );
}

export function CodeText({ text, ...rest }: { text: string } & Omit<Props, "lines">) {
  return <Code lines={useMemo(() => toLines(text), [text])} {...rest} />;
}
