import type { ReactNode } from "react";

import type { Effects } from "../../generated/Effects";
import { EFFECTS } from "../call/effects";
import type { Tone } from "../design/Notice";
import { number } from "../text/format";
import { EFFECT_ORDER } from "./labels";

export type Slice = [tone: Tone, calls: number];

export const slicesOf = (effects: Effects): Slice[] =>
  EFFECT_ORDER.map((effect) => [EFFECTS[effect].tone, effects[effect]]);

/** A bar whose full width stands for `whole` calls. The figures beside it say the same in text. */
export function Bar({ slices, whole }: { slices: Slice[]; whole: number }) {
  return (
    <span className="sim-bar" aria-hidden>
      {slices.map(
        ([tone, calls]) =>
          calls > 0 && (
            <span key={tone} className={`tone-${tone}`} style={{ width: `${(100 * calls) / whole}%` }} />
          ),
      )}
    </span>
  );
}

interface BarRowProps {
  slices: Slice[];
  whole: number;
  title?: string;
  onClick: () => void;
  children: ReactNode;
}

export function BarRow({ slices, whole, children, ...rest }: BarRowProps) {
  return (
    <button type="button" className="sim-row" {...rest}>
      <span className="truncate">{children}</span>
      <Bar slices={slices} whole={whole} />
      <span className="numeric">{number(slices.reduce((sum, [, calls]) => sum + calls, 0))}</span>
    </button>
  );
}
