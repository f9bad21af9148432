import { diffLines, diffWordsWithSpace } from "diff";

import { count } from "../../text/format";
import { type Line, toLines } from "../lines";

const CONTEXT = 3;
const MOST_CHANGED_WORDS = 24;
const GIVE_UP_MS = 80;

export interface Diff {
  lines: Line[];
  added: number;
  removed: number;
}

/** Marks what differs between a removed line and the one that replaces it, if they have much in common. */
function emphasise(before: Line, after: Line): void {
  const changes = diffWordsWithSpace(before.text, after.text, { maxEditLength: MOST_CHANGED_WORDS }) ?? [];
  const shared = changes
    .flatMap(({ value, added, removed }) => (added || removed ? [] : value.trim()))
    .join("");
  if (3 * shared.length <= Math.max(before.text.trim().length, after.text.trim().length)) return;
  before.words = changes.flatMap(({ value, added, removed }) =>
    added ? [] : { text: value, differs: removed },
  );
  after.words = changes.flatMap(({ value, added, removed }) =>
    removed ? [] : { text: value, differs: added },
  );
}

function withoutMiddle(same: Line[], isFirst: boolean, isLast: boolean): Line[] {
  const [head, tail] = [isFirst ? 0 : CONTEXT, isLast ? 0 : CONTEXT];
  const hidden = same.length - head - tail;
  if (hidden < 2) return same;
  const gap: Line = { text: "", offset: 0, gap: count(hidden, "unchanged line") };
  return [...same.slice(0, head), gap, ...same.slice(same.length - tail)];
}

export function diff(before: string, after: string, hideUnchanged: boolean): Diff {
  const changes = (before && after && diffLines(before, after, { timeout: GIVE_UP_MS })) || [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  const runs: Line[][] = [];
  const totals = { added: 0, removed: 0, same: 0 };
  changes.forEach(({ value, added, removed }, index) => {
    if (value === "") return;
    const change = added ? "added" : removed ? "removed" : undefined;
    const first = 1 + totals.same + (removed ? totals.removed : totals.added);
    const lines = toLines(value, first, change);
    totals[change ?? "same"] += value.split("\n").length - Number(value.endsWith("\n"));
    const previous = runs.at(-1);
    if (
      added &&
      previous?.[0]?.change === "removed" &&
      previous.length === lines.length &&
      lines.length < 50
    ) {
      lines.forEach((line, at) => emphasise(previous[at]!, line));
    }
    runs.push(
      !change && hideUnchanged ? withoutMiddle(lines, index === 0, index === changes.length - 1) : lines,
    );
  });
  return { lines: runs.flat(), ...totals };
}
