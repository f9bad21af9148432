import { useState } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import type { CallId } from "../../generated/CallId";
import type { Row } from "../../generated/Row";
import { FailureNotice } from "../design/Failure";
import { Section } from "../design/Page";
import { sourceOf } from "../queue/sessions";
import { count, toolLabel } from "../text/format";
import { Text } from "../text/Text";
import { Ago } from "../text/time";
import { useReply } from "../useReply";
import { StandingLabel } from "./RowSummary";

const QUOTED = 420;
const EARLIER_CALLS = 5;

export function Quote({ who, text }: { who: string; text: string }) {
  const [isWhole, setWhole] = useState(text.length <= QUOTED + 80);
  return (
    <figure className="quote">
      <figcaption className="hint">{who}</figcaption>
      <blockquote>
        <Text>{isWhole ? text : `${text.slice(0, QUOTED)}… `}</Text>
        {!isWhole && (
          <button type="button" className="link" onClick={() => setWhole(true)}>
            {count(text.length - QUOTED, "more character")}
          </button>
        )}
      </blockquote>
    </figure>
  );
}

export function Conversation({ call: { conversation } }: { call: CallDetail }) {
  if (!conversation.user_asked && !conversation.agent_said) return null;
  return (
    <Section title="Conversation">
      {conversation.user_asked && <Quote who="The user asked" text={conversation.user_asked} />}
      {conversation.agent_said && (
        <Quote who="The agent said, in its own words" text={conversation.agent_said} />
      )}
    </Section>
  );
}

function EarlierCalls({ rows, onOpen }: { rows: Row[]; onOpen?: (id: CallId) => void }) {
  if (rows.length === 0) return null;
  return (
    <Section title="Just before, in this session">
      <ul className="earlier">
        {rows.map((row) => (
          <li key={row.id}>
            <button type="button" disabled={!onOpen} onClick={() => onOpen?.(row.id)}>
              <span className="truncate soft">
                <Text>{toolLabel(row.tool)}</Text>
              </span>
              <code className="truncate">
                <Text>{row.gist}</Text>
              </code>
              <StandingLabel row={row} />
            </button>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Facts({ call }: { call: CallDetail }) {
  const { session, context, conversation } = call;
  const facts = {
    Source: sourceOf(session.source).label,
    Agent: session.agent !== context.subagent?.name && session.agent,
    Subagent: context.subagent && (context.subagent.name ?? context.subagent.id),
    Project: session.project,
    Folder: context.cwd !== session.project && context.cwd,
    Branch: conversation.branch,
    Mode: context.mode,
    "Reason code": call.reason_code,
    "Policy version": call.policy_version?.toString(),
    Session: session.id,
    Call: call.approval_id ?? call.tool_use_id,
  };
  return (
    <Section title="Details">
      <dl className="facts">
        <div>
          <dt>Arrived</dt>
          <dd>
            <Ago timestamp={call.row.at} />
          </dd>
        </div>
        {Object.entries(facts).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>
                  <Text>{value}</Text>
                </dd>
              </div>
            ),
        )}
      </dl>
    </Section>
  );
}

export function Background({ call, onOpen }: { call: CallDetail; onOpen?: (id: CallId) => void }) {
  const { source, id } = call.session;
  const { reply, error, stale } = useReply("timeline", {
    source,
    session_id: id,
    before: call.row.id,
    limit: EARLIER_CALLS,
  });
  if (stale) return null;
  return (
    <>
      <FailureNotice why={error} />
      <EarlierCalls rows={reply ?? []} onOpen={onOpen} />
      <Facts call={call} />
    </>
  );
}
