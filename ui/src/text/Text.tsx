import type { ReactNode } from "react";

import { count } from "./format";

/** Control, direction, zero-width and look-alike blank characters, or padding made of spaces and tabs. */
const HIDDEN = /[ \t]{48,}|(?![ \t\n])([\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])\1*/gu;

function nameOf(run: string, character: string | undefined): string {
  if (character === undefined) return count(run.length, "space");
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const times = run.length / character.length;
  return times > 1 ? `U+${code} ×${times}` : `U+${code}`;
}

/** Text that an agent or another program wrote, with every character that could hide or reorder it made visible. */
export function Text({ children: text }: { children: string }) {
  const pieces: ReactNode[] = [];
  let end = 0;
  for (const match of text.matchAll(HIDDEN)) {
    pieces.push(
      text.slice(end, match.index),
      <span key={match.index} className="revealed">
        {nameOf(match[0], match[1])}
      </span>,
    );
    end = match.index + match[0].length;
  }
  return end === 0 ? text : [...pieces, text.slice(end)];
}

/** The same for places that take only a string, such as a tooltip or an option. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (run, character?: string) => `‹${nameOf(run, character)}›`);
}
