import { type ReactNode, useMemo, useState } from "react";

import type { Effect } from "../../../generated/Effect";
import type { Part } from "../../../generated/Part";
import { Badge } from "../../design/Notice";
import { count } from "../../text/format";
import { Text, visible } from "../../text/Text";
import { CodeText } from "../Code";
import { EFFECTS } from "../effects";
import type { Line } from "../lines";

/** Colour only helps the eye, and dims nothing. The verdicts come from the engine's real grammar. */
const SYNTAX =
  /(?<string>'[^']*'|"(?:\\.|[^"\\])*")|(?<variable>\$\{?\w+\}?)|(?<operator>\$\(|[|&;<>()`]+)|\\./g;
const STRICTNESS: Effect[] = ["allow", "inherit", "ask", "deny"];
const MOST_PARTS = 8;
const LONGEST_PART = 300;

interface Stretch {
  start: number;
  end: number;
  name: string;
}

const VERBS: Partial<Record<Part["kind"], string>> = { read: "reads ", write: "changes " };

/** A part that merely falls to the policy's default is shown as having no rule, so that a held one stands out. */
function effectOf(part: Part): Effect {
  return part.rule_id === null && part.kind !== "unknown" ? "inherit" : part.effect;
}

function isFlagged(part: Part): boolean {
  return effectOf(part) === "ask" || effectOf(part) === "deny";
}

/** The parts that need a look, with their spans moved from UTF-8 bytes to UTF-16 units. */
function marksOf(command: string, parts: Part[]): Stretch[] {
  const marked = parts.filter(isFlagged);
  if (marked.length === 0) return [];
  const bytes = new TextEncoder().encode(command);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const units = new Map<number, number>();
  let [byte, unit] = [0, 0];
  for (const edge of marked.flatMap((part) => part.span).sort((a, b) => a - b)) {
    unit += decoder.decode(bytes.subarray(byte, edge)).length;
    units.set((byte = edge), unit);
  }
  return marked.map(({ span, effect }) => ({
    start: units.get(span[0]) ?? 0,
    end: units.get(span[1]) ?? 0,
    name: `marked tone-${effect}`,
  }));
}

function paint({ text, offset }: Line, marks: Stretch[]): ReactNode {
  const stretches = marks
    .filter(({ start, end }) => start < offset + text.length && end > offset)
    .map(({ start, end, name }) => ({ start: Math.max(0, start - offset), end: end - offset, name }));
  for (const match of text.matchAll(SYNTAX)) {
    const name = Object.entries(match.groups ?? {}).find(([, found]) => found)?.[0];
    if (name) stretches.push({ start: match.index, end: match.index + match[0].length, name: `sh-${name}` });
  }
  const edges = [...new Set([0, ...stretches.flatMap(({ start, end }) => [start, end])])].sort(
    (a, b) => a - b,
  );
  return edges.map((edge, index) => {
    const names = stretches.filter(({ start, end }) => start <= edge && edge < end).map(({ name }) => name);
    return (
      <span key={edge} className={names.join(" ")}>
        <Text>{text.slice(edge, edges[index + 1])}</Text>
      </span>
    );
  });
}

function shortened(text: string): string {
  if (text.length <= LONGEST_PART) return text;
  return `${text.slice(0, 200)} … ${count(text.length - 260, "character")} … ${text.slice(-60)}`;
}

function PartLine({ part }: { part: Part }) {
  const { label, tone, icon } = EFFECTS[effectOf(part)];
  const saysMore = part.kind !== "command" || part.is_doubt;
  return (
    <li title={visible(part.reason)}>
      <Badge tone={tone} icon={icon}>
        {label}
      </Badge>
      <code>
        <span className="faint">{VERBS[part.kind]}</span>
        <Text>{shortened(part.text)}</Text>
      </code>
      <span className="hint">
        <Text>{part.rule_id ?? (saysMore ? part.reason : "")}</Text>
      </span>
    </li>
  );
}

function Parts({ parts }: { parts: Part[] }) {
  const [most, setMost] = useState(MOST_PARTS);
  // When some must be left out, the strictest lead, so that harmless ones cannot crowd them out.
  const shown = useMemo(() => {
    if (parts.length <= most) return parts;
    const strictness = (part: Part) => STRICTNESS.indexOf(effectOf(part));
    return parts.toSorted((a, b) => strictness(b) - strictness(a)).slice(0, most - 3);
  }, [parts, most]);
  return (
    <ul className="parts" aria-label="Parts of the command">
      {shown.map((part, index) => (
        <PartLine key={index} part={part} />
      ))}
      {shown.length < parts.length && (
        <li>
          <button type="button" className="link" onClick={() => setMost(Infinity)}>
            Show {count(parts.length - shown.length, "more part")}
          </button>
        </li>
      )}
    </ul>
  );
}

export function Shell({ command, parts }: { command: string; parts: Part[] }) {
  const marks = useMemo(() => marksOf(command, parts), [command, parts]);
  return (
    <div className="framed command">
      <CodeText text={command} rows={16} paint={(line) => paint(line, marks)} />
      {parts.some((part) => part.text !== command.trim()) && <Parts parts={parts} />}
    </div>
  );
}
