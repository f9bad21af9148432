import "./settings.css";

import { useEffect } from "react";

import type { Condition } from "../../generated/Condition";
import { Badge, type Tone, TONE_ICONS } from "../design/Notice";
import { CardRow, Section } from "../design/Page";
import { Text } from "../text/Text";
import { onEvent } from "../transport";
import { useReply } from "../useReply";

const CONDITIONS: Record<Condition, [label: string, tone: Tone]> = {
  good: ["Good", "allow"],
  note: ["Note", "neutral"],
  warning: ["Warning", "ask"],
  fault: ["Fault", "deny"],
};

/** What `sayso doctor` finds. */
export function Health() {
  const { reply, error, reload } = useReply("doctor", {});
  useEffect(() => onEvent((event) => event.kind === "connections" && reload()), [reload]);
  const again = (
    <button type="button" className="link" onClick={reload}>
      Check again
    </button>
  );
  return (
    <Section title="Health" actions={again}>
      <div className="card" data-findings>
        {!reply && <CardRow title={<Text>{error ?? "Checking…"}</Text>} />}
        {reply?.map(({ subject, condition, summary, remedy }, index) => {
          const [label, tone] = CONDITIONS[condition];
          return (
            <div key={index} className="card-row finding">
              <span className="title">
                <Text>{subject}</Text>
              </span>
              <div className="grow soft">
                <Text>{summary}</Text>
                {remedy && (
                  <p className="remedy">
                    <Text>{remedy}</Text>
                  </p>
                )}
              </div>
              <Badge tone={tone} icon={TONE_ICONS[tone]}>
                {label}
              </Badge>
            </div>
          );
        })}
      </div>
    </Section>
  );
}
