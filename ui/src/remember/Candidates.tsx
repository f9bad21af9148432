import { Fragment, useId } from "react";

import type { Candidate } from "../../generated/Candidate";
import type { Pattern } from "../../generated/Pattern";
import { toolLabel } from "../text/format";
import { Text, visible } from "../text/Text";

function labelOf({ except_from, kind, tool }: Pattern): string {
  if (except_from) return `Except from ${except_from}`;
  if (kind === "path") return tool === "Read" ? "Reads" : "Changes";
  return kind === "runs" ? "Runs" : kind === "domain" ? "Host" : "Input";
}

/** Fields with their values, without the JSON around them, unless an edit has made them something else. */
function plainFields(text: string): string {
  try {
    const fields = Object.entries(JSON.parse(text) as Record<string, { const?: unknown }>);
    if (fields.some(([, tests]) => Object.keys(tests).join() !== "const")) return text;
    const shown = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
    return fields
      .map(([name, tests]) => (fields.length > 1 ? `${name}: ` : "") + shown(tests.const))
      .join(", ");
  } catch {
    return text;
  }
}

const summaryOf = ({ patterns }: Candidate) =>
  patterns
    .filter(({ except_from }) => !except_from)
    .map(({ kind, tool, text }) =>
      kind === "any" ? toolLabel(tool) : kind === "fields" ? plainFields(text) : text,
    )
    .join(", ");

interface Props {
  candidates: Candidate[];
  chosen: number;
  onChoose: (index: number) => void;
  onEdit: (candidates: Candidate[]) => void;
}

/** The rules on offer, narrowest first. The chosen one can be edited. */
export function Candidates({ candidates, chosen, onChoose, onEdit }: Props) {
  const name = useId();
  const current = candidates[chosen];
  function edit(at: number, pattern: Pattern) {
    if (current)
      onEdit(candidates.with(chosen, { ...current, patterns: current.patterns.with(at, pattern) }));
  }
  return (
    <div className="card candidates">
      <div role="radiogroup" aria-label="Rule, narrowest first">
        {candidates.map((candidate, index) => (
          <label key={candidate.title}>
            <input
              type="radio"
              name={name}
              checked={index === chosen}
              data-autofocus={index === chosen || undefined}
              onChange={() => onChoose(index)}
            />
            <span>{candidate.title}</span>
            <code className="truncate soft">
              <Text>{summaryOf(candidate)}</Text>
            </code>
          </label>
        ))}
      </div>
      <div className="patterns">
        {current?.patterns.map((pattern, at) => {
          const field = pattern.kind === "any" ? "tool" : "text";
          return (
            <Fragment key={at}>
              <label htmlFor={`${name}-${at}`} className="hint">
                {field === "tool" ? "Tool" : visible(labelOf(pattern))}
              </label>
              <textarea
                id={`${name}-${at}`}
                className="input mono"
                rows={Math.ceil((pattern[field].length + 1) / 64)}
                spellCheck={false}
                value={pattern[field]}
                onChange={(event) =>
                  edit(at, { ...pattern, [field]: event.target.value.replaceAll("\n", "") })
                }
              />
            </Fragment>
          );
        })}
      </div>
    </div>
  );
}
