import { useState } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import type { CallId } from "../../generated/CallId";
import type { Context } from "../../generated/Context";
import type { Delivery } from "../../generated/Delivery";
import { Notice } from "../design/Notice";
import { personOf } from "../team/review";
import { Text } from "../text/Text";
import { Ago } from "../text/time";
import { useReply } from "../useReply";
import { CodeText } from "./Code";
import { STANDINGS } from "./standings";

const AUTO_VERDICTS = new Map([
  ["allow", "judged it safe"],
  ["ask indeterminate", "could not judge it, and asks"],
  ["deny high_risk", "denied it as high risk"],
  ["deny indeterminate", "could not judge it, and denied it"],
]);
const PERMISSIONS = new Map([
  ["allow", "This tool is set to always allow."],
  ["ask", "This tool is set to always ask."],
  ["deny", "Denied before any permission policy applied, as when the tool is not enabled."],
]);

interface Evaluation {
  type?: unknown;
  evaluated_permission?: { type?: unknown; reason_code?: unknown } | null;
}

/** The hosted platform's own evaluation in plain words, or as it came if it is of an unknown kind. */
function platformWords({ evaluated_permission: permission, evaluation }: Context): string | undefined {
  if (evaluation === undefined || evaluation === null) {
    return permission && (PERMISSIONS.get(permission) ?? `Its permission is ${JSON.stringify(permission)}.`);
  }
  const { type, evaluated_permission: auto } = evaluation as Evaluation;
  if (type === "always_ask" || type === "always_allow") return PERMISSIONS.get(type.slice("always_".length));
  const verdict =
    type === "auto" && AUTO_VERDICTS.get([auto?.type, auto?.reason_code].filter(Boolean).join(" "));
  return verdict ? `Auto mode ${verdict}.` : `Its evaluation is ${JSON.stringify(evaluation)}`;
}

function deliveryWords(delivery: Delivery | null): string | undefined {
  switch (delivery?.state) {
    case undefined:
      return "The answer is on its way to the agent.";
    case "sent":
      return "The answer was sent, and is not yet confirmed.";
    case "delivered":
      return "The answer took effect.";
    case "superseded":
      return `It had no effect: ${delivery.actor} ${delivery.effect === "allow" ? "allowed" : "denied"} the call first.`;
    case "gone":
      return `It had no effect. ${delivery.why}`;
    case "unknown":
      return `Whether it took effect is unknown. ${delivery.why}`;
  }
}

const CHANNELS: Record<string, string> = {
  window: " in the window",
  cli: " on the command line",
  browser: " in a browser",
  api: " through the team's API",
  terminal: " in the terminal",
  platform: " through another client",
};

function Reason({ label, children }: { label?: string; children?: string | null | false }) {
  if (!children) return null;
  return (
    <p className="reason">
      {label && <span className="faint">{label}: </span>}
      <Text>{children}</Text>
    </p>
  );
}

function RuleText({ id }: { id: CallId }) {
  const { reply, error, stale } = useReply("rule", { id });
  if (!reply) return stale ? null : <Reason>{error ?? "This rule is not in the policy's text."}</Reason>;
  return (
    <div className="framed rule-text">
      <CodeText text={reply} rows={16} />
    </div>
  );
}

function headline({ row, decision, channel, context }: CallDetail): string {
  const { label } = STANDINGS[row.standing];
  switch (row.standing) {
    case "waiting":
      return row.rule_id ? `Held by rule ${row.rule_id}` : "Held for you to decide";
    case "approved":
    case "denied":
      return `${label} by ${personOf(decision?.actor ?? "a person")}${CHANNELS[channel ?? ""] ?? ""}`;
    case "expired":
      return "Expired: nobody answered in time, so it was denied";
    case "withdrawn":
      return "Withdrawn before anybody answered";
    case "policy_allowed":
    case "policy_denied":
      if (context.granted_by)
        return `${label.split(" ")[0]} by ${row.rule_id}, which ${personOf(context.granted_by)} gave`;
      return row.rule_id ? `${label.split(" ")[0]} by rule ${row.rule_id}` : label;
    case "platform_denied":
      return "Denied by the platform, which nobody here can override";
    case "platform_allowed":
      return "Allowed by the platform, without asking Sayso";
    case "passed":
      return "Left to the agent's own permissions";
  }
}

/** Where the call stands and why, in Sayso's own words. */
export function Why({ call }: { call: CallDetail }) {
  const { row, verdict, decision, delivery, channel } = call;
  const [showsRule, setShowsRule] = useState(false);
  const repeatsHeadline =
    row.standing === "waiting" && verdict?.reason === `The rule ${row.rule_id} matches this call.`;
  const { tone, icon } = STANDINGS[row.standing];
  const wasAnsweredHere =
    (row.standing === "approved" || row.standing === "denied") &&
    channel !== "terminal" &&
    channel !== "platform";
  const hadNoEffect =
    wasAnsweredHere && !!delivery && delivery.state !== "sent" && delivery.state !== "delivered";
  return (
    <div className="why">
      <Notice tone={hadNoEffect ? "ask" : tone} icon={hadNoEffect ? undefined : icon}>
        <div className="inline">
          <strong className="grow">
            <Text>{headline(call)}</Text>
          </strong>
          {row.rule_id && (
            <button
              type="button"
              className="link"
              aria-expanded={showsRule}
              onClick={() => setShowsRule(!showsRule)}
            >
              {showsRule ? "Hide the rule" : "Show the rule"}
            </button>
          )}
          {decision && (
            <span className="hint">
              <Ago timestamp={decision.decided_at} />
            </span>
          )}
        </div>

        <Reason>{wasAnsweredHere && deliveryWords(delivery)}</Reason>
        <Reason>{row.standing === "withdrawn" && delivery?.state === "gone" && delivery.why}</Reason>
        <Reason label="Message">{decision?.message}</Reason>
        <Reason label="Private note">{decision?.note}</Reason>
        <Reason label={decision ? "Why it was held" : undefined}>
          {!repeatsHeadline && verdict?.reason}
        </Reason>
        <Reason label="The agent was told">{!verdict && call.told}</Reason>
        <Reason label="Platform">{platformWords(call.context)}</Reason>
        <Reason>
          {row.standing === "waiting" &&
            call.open_elsewhere &&
            `It is also open in ${call.session.source === "managed" ? "the platform's other clients" : "the agent's terminal"}. The first answer wins.`}
        </Reason>
        {showsRule && <RuleText id={row.id} />}
      </Notice>
    </div>
  );
}
