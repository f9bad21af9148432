import { ShieldCheck } from "lucide-react";
import { lazy, Suspense, useState } from "react";

import type { Trends } from "../../generated/Trends";
import { Button } from "../design/Button";
import { Notice } from "../design/Notice";
import { Section } from "../design/Page";
import { count, number } from "../text/format";
import { Text } from "../text/Text";
import { duration } from "../text/time";
import { useReply } from "../useReply";

const DaysChart = lazy(() => import("./DaysChart"));

function Verification() {
  const { reply, error } = useReply("verify_history", {});
  if (!reply)
    return (
      <Notice tone={error ? "deny" : "neutral"}>
        <Text>{error ?? "Checking each row…"}</Text>
      </Notice>
    );
  return reply.fault ? (
    <Notice tone="deny">
      <strong>The log was tampered with or is damaged:</strong> <Text>{reply.fault}</Text>
    </Notice>
  ) : (
    <Notice tone="allow">
      <strong>The log is intact: {count(reply.rows, "row")}.</strong> Keep its last hash elsewhere to notice a
      log that was rewritten whole.
      <div className="mono soft">{reply.head}</div>
    </Notice>
  );
}

export function Overview({ trends, onRule }: { trends?: Trends; onRule: (rule: string) => void }) {
  const [checks, setChecks] = useState(0);
  if (!trends) return null;
  const { days, waits, asking_rules } = trends;
  const wait = (milliseconds: number) => (waits > 0 ? duration(milliseconds) : "–");
  const figures = {
    "Calls settled": number(waits),
    "In all": wait(trends.waited_ms),
    Median: wait(trends.median_wait_ms),
    Longest: wait(trends.longest_wait_ms),
  };
  return (
    <div className="call-scroll" tabIndex={0} role="group" aria-label="Overview" data-scrolls>
      <div className="call-body overview">
        <Section title={`Calls per day, last ${days.length} days`}>
          <Suspense fallback={<div className="days" />}>
            <DaysChart days={days} />
          </Suspense>
        </Section>
        <Section title="Time that agents spent waiting">
          <dl className="card figures">
            {Object.entries(figures).map(([name, value]) => (
              <div key={name}>
                <dt className="hint">{name}</dt>
                <dd className="numeric">{value}</dd>
              </div>
            ))}
          </dl>
        </Section>
        <Section title="Rules that ask most">
          {asking_rules.length === 0 && <p className="soft">No call was held in these days.</p>}
          <ul className="earlier asking">
            {asking_rules.map(({ rule_id, asked, approved }) => (
              <li key={rule_id}>
                <button type="button" disabled={!rule_id} onClick={() => rule_id && onRule(rule_id)}>
                  <span className="truncate">
                    <Text>{rule_id ?? "No rule: the default, or the agent's own prompt"}</Text>
                  </span>
                  <span className="numeric">{number(asked)} asked</span>
                  <span className="numeric faint">{Math.floor((100 * approved) / asked)}% approved</span>
                </button>
              </li>
            ))}
          </ul>
        </Section>
        <Section title="The record">
          <div className="inline">
            <p className="grow soft">Each row's hash covers the one before, so an edit or a gap shows.</p>
            <Button icon={ShieldCheck} onClick={() => setChecks(checks + 1)}>
              Verify the chain
            </Button>
          </div>
          <div role="status">{checks > 0 && <Verification key={checks} />}</div>
        </Section>
      </div>
    </div>
  );
}
