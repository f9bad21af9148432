import { useState } from "react";

import type { CallFilter } from "../../generated/CallFilter";
import type { Reasoned } from "../../generated/Reasoned";
import type { SimulatedCall } from "../../generated/SimulatedCall";
import type { SimulatedDraft } from "../../generated/SimulatedDraft";
import { EFFECTS } from "../call/effects";
import { ToolIcon } from "../call/ToolIcon";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { FailureNotice } from "../design/Failure";
import { Badge } from "../design/Notice";
import { count, number, toolLabel } from "../text/format";
import { Text } from "../text/Text";
import { useReply } from "../useReply";
import { FATES, PROSPECTS } from "./labels";

const PAGE = 100;
const MOST_CALLS = 2000;

function Reason({ when, verdict }: { when?: string; verdict: Reasoned }) {
  const { effect, reason, rule_id, part, outcome } = verdict;
  const rule = rule_id && !reason.includes(rule_id) ? ` (${rule_id})` : "";
  return (
    <div className="sim-reason">
      {when && <span className="hint">{when}</span>}
      <Badge {...EFFECTS[effect]}>{EFFECTS[effect].label}</Badge>
      <span className="grow soft">
        <Text>{reason + rule}</Text> {outcome && `${PROSPECTS[outcome]}. `}
        {part && (
          <code className="faint">
            <Text>{part.length > 80 ? `${part.slice(0, 80)}…` : part}</Text>
          </code>
        )}
      </span>
    </div>
  );
}

function PastCall({
  call: { tool, gist, input, project, place, recorded, before, after },
}: {
  call: SimulatedCall;
}) {
  const [isOpen, setOpen] = useState(false);
  const hasChanged = before && before.effect !== after.effect;
  return (
    <li className="sim-call">
      <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <ToolIcon tool={tool} />
        <span className="title">
          <Text>{toolLabel(tool)}</Text>
        </span>
        <code className="grow truncate">
          <Text>{gist}</Text>
        </code>
        {recorded === "denied" && <Badge tone="deny">{FATES.denied}</Badge>}
      </button>
      {hasChanged && <Reason when="Was" verdict={before} />}
      <Reason when={hasChanged ? "Now" : undefined} verdict={after} />
      {isOpen && (
        <>
          <pre className="sim-code">
            <Text>{input}</Text>
          </pre>
          <p className="hint">
            <Text>{[FATES[recorded], project, place].filter(Boolean).join(" · ")}</Text>
          </p>
        </>
      )}
    </li>
  );
}

export interface Listing {
  title: string;
  draft: SimulatedDraft;
  filter: CallFilter;
}

export function Calls({ title, draft, filter, onClose }: Listing & { onClose: () => void }) {
  const [limit, setLimit] = useState(PAGE);
  const { reply, error } = useReply("simulated_calls", { draft, filter, limit });
  if (!reply && !error) return null;
  const isPartial = reply && reply.calls.length < reply.matching;
  const footer = reply && (
    <>
      <span className="grow hint">
        {isPartial && `The first ${number(reply.calls.length)} of `}
        {count(reply.matching, "call")}
      </span>
      {isPartial && limit < MOST_CALLS && <Button onClick={() => setLimit(2 * limit)}>Show more</Button>}
    </>
  );
  return (
    <Dialog title={title} wide onClose={onClose} footer={footer}>
      <FailureNotice why={error} />
      <ul aria-label="Calls">
        {reply?.calls.map((call, index) => (
          <PastCall key={index} call={call} />
        ))}
      </ul>
    </Dialog>
  );
}
