import "./remember.css";

import { useRef, useState } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import type { Outcome } from "../../generated/Outcome";
import type { Reach } from "../../generated/Reach";
import type { RememberDraft } from "../../generated/RememberDraft";
import type { RememberOffers } from "../../generated/RememberOffers";
import { InputView } from "../call/InputView";
import { OutOfView } from "../call/OutOfView";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { FailureNotice } from "../design/Failure";
import { Segmented, Select, TextField } from "../design/Form";
import { Notice } from "../design/Notice";
import { Section } from "../design/Page";
import { messageOf, toast } from "../design/toast";
import { useArmed } from "../queue/answer";
import { ApproveButton } from "../queue/ApproveButton";
import { count } from "../text/format";
import { Text } from "../text/Text";
import { request } from "../transport";
import { useReply } from "../useReply";
import { useSettled } from "../useSettled";
import { Candidates } from "./Candidates";
import { Consequences } from "./Consequences";

const TITLE = "Answer this call, and others like it";
const OUTCOMES = [
  ["allow", "Approve"],
  ["deny", "Deny"],
] as const;
const TIMES = [
  ["15", "15 minutes"],
  ["60", "1 hour"],
  ["240", "4 hours"],
  ["480", "8 hours"],
  ["1440", "24 hours"],
] as const;

/** Each reach's name, and what exactly it means for this call. */
function reachesInWords(
  place: string | null,
  isHosted: boolean,
  outcome: Outcome,
): Record<Reach, [string, string]> {
  const inRepository = `in ${place} and its worktrees`;
  const everywhere =
    outcome === "deny"
      ? "every session"
      : isHosted
        ? "every hosted session"
        : "every session that is not hosted";
  return {
    session: [
      "This session",
      "A grant for this session alone. It ends when you revoke it, or after 24 hours.",
    ],
    time: [
      "For a time",
      `A grant for ${isHosted ? "this session" : place ? `sessions ${inRepository}` : "every session that is not hosted"}.`,
    ],
    place: isHosted
      ? ["This agent", `A rule in your policy, for the hosted sessions of ${place}.`]
      : ["This repository", `A rule in your policy, for sessions ${inRepository}.`],
    everywhere: ["Everywhere", `A rule in your policy, for ${everywhere}.`],
  };
}

interface Props {
  call: CallDetail;
  onClose: () => void;
  onAnswered: () => void;
}

function Form({ call, offers, onClose, onAnswered }: Props & { offers: RememberOffers }) {
  const [outcome, setOutcome] = useState<Outcome>("allow");
  const [sides, setSides] = useState(() => ({
    allow: offers.allow.candidates,
    deny: offers.deny.candidates,
  }));
  const [chosen, setChosen] = useState(0);
  const [wantedReach, setReach] = useState<Reach>("session");
  const [minutes, setMinutes] = useState<(typeof TIMES)[number][0]>("60");
  const [message, setMessage] = useState("");
  const [answersOthers, setAnswersOthers] = useState(true);
  const [isSending, setSending] = useState(false);
  const [failure, setFailure] = useState<string>();
  const content = useRef<HTMLDivElement>(null);

  const { reaches, remark } = offers[outcome];
  const reach = reaches.includes(wantedReach) ? wantedReach : (reaches[0] ?? wantedReach);
  const candidates = sides[outcome];
  const patterns = candidates[chosen]?.patterns ?? [];
  const draft: RememberDraft = { call: call.row.id, outcome, patterns, reach, minutes: Number(minutes) };
  const previewed = useSettled(draft, 120);
  const { reply: preview, error, stale } = useReply("remember_preview", previewed);
  const key = JSON.stringify(draft);
  const isCurrent = !stale && key === JSON.stringify(previewed);
  const isWaiting = call.row.standing === "waiting";
  const also = answersOthers ? (preview?.waiting.map((row) => row.id) ?? []) : [];
  const canSend = isCurrent && !!preview?.decides_this_call && isWaiting && !isSending;
  const armed = useArmed(canSend ? `${key} ${also.join()}` : undefined);

  async function send() {
    if (!armed) return;
    setSending(true);
    try {
      const { id, answered } = await request("remember", { draft, also, message });
      const done = `You ${outcome === "allow" ? "approved" : "denied"} ${count(answered, "call")}`;
      const saved = reach === "session" || reach === "time" ? "gave a grant" : `added the rule ${id}`;
      toast(`${done}, and ${saved}.`, outcome === "allow" ? "allow" : "neutral");
      onClose();
      onAnswered();
    } catch (error) {
      setFailure(messageOf(error));
      setSending(false);
    }
  }

  const words = reachesInWords(offers.place, call.session.source === "managed", outcome);
  const verb = outcome === "allow" ? "Approve" : "Deny";
  const label = `${verb}${also.length > 0 ? ` ${count(also.length + 1, "call")}` : ""} and remember`;
  const footer = (
    <>
      <span className="grow toned tone-deny" role="alert">
        <Text>{failure ?? (isWaiting || isSending ? "" : "This call no longer waits.")}</Text>
      </span>
      <Button variant="quiet" onClick={onClose}>
        Cancel
      </Button>
      {outcome === "allow" ? (
        <ApproveButton armed={armed} shortcut="Ctrl+Enter" onApprove={() => void send()}>
          {label}
        </ApproveButton>
      ) : (
        <Button variant="danger" shortcut="Ctrl+Enter" aria-disabled={!armed} onClick={() => void send()}>
          {label}
        </Button>
      )}
    </>
  );
  return (
    <Dialog
      title={TITLE}
      className="remember"
      wide
      onClose={onClose}
      onConfirm={() => void send()}
      footer={footer}
    >
      <div ref={content} className="stack">
        <InputView call={call} />
        <div className="inline terms">
          <Segmented
            label="Answer"
            value={outcome}
            options={OUTCOMES}
            onChange={(outcome) => {
              setOutcome(outcome);
              setChosen(0);
            }}
          />
          {reaches.length > 0 && (
            <Segmented
              label="Where it holds"
              value={reach}
              options={reaches.map((reach) => [reach, words[reach][0]])}
              onChange={setReach}
            />
          )}
          {reaches.length > 0 && reach === "time" && (
            <Select label="How long" value={minutes} options={TIMES} onChange={setMinutes} />
          )}
        </div>
        {reaches.length > 0 && (
          <p className="hint meaning">
            <Text>{words[reach][1]}</Text>
          </p>
        )}
        {remark && (
          <Notice tone={candidates.length > 0 ? "accent" : "neutral"}>
            <Text>{remark}</Text>
          </Notice>
        )}
        {candidates.length > 0 && (
          <>
            <Candidates
              candidates={candidates}
              chosen={chosen}
              onChoose={setChosen}
              onEdit={(edited) => setSides({ ...sides, [outcome]: edited })}
            />
            {outcome === "deny" && (
              <TextField
                label="Message for the agent"
                placeholder="Why, or what to do instead (optional)"
                value={message}
                onChange={(event) => setMessage(event.target.value)}
              />
            )}
            <Section title="What it would decide">
              <div className="stack" aria-live="polite" aria-busy={!isCurrent}>
                {isCurrent && <FailureNotice why={error} />}
                {preview && (
                  <Consequences
                    preview={preview}
                    outcome={outcome}
                    answersOthers={answersOthers}
                    onAnswersOthers={setAnswersOthers}
                  />
                )}
              </div>
            </Section>
          </>
        )}
      </div>
      <OutOfView content={content} of="" />
    </Dialog>
  );
}

export default function RememberDialog(props: Props) {
  const { reply: offers, error } = useReply("remember_offers", { id: props.call.row.id });
  if (offers) return <Form {...props} offers={offers} />;
  // Already modal, so that a key pressed meanwhile reaches nothing behind it.
  return (
    <Dialog title={TITLE} wide onClose={props.onClose}>
      {error ? <FailureNotice why={error} /> : <p className="hint">Looking for rules…</p>}
    </Dialog>
  );
}
