import { useEffect, useRef, useState } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import type { CallId } from "../../generated/CallId";
import type { Decide } from "../../generated/Decide";
import type { Outcome } from "../../generated/Outcome";
import { InputView } from "../call/InputView";
import { OutOfView } from "../call/OutOfView";
import { ToolIcon } from "../call/ToolIcon";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { FailureNotice } from "../design/Failure";
import { Badge } from "../design/Notice";
import { messageOf } from "../design/toast";
import { count, toolLabel } from "../text/format";
import { Text } from "../text/Text";
import { request } from "../transport";
import { answer, useArmed } from "./answer";
import { ApproveButton } from "./ApproveButton";
import { Denial } from "./Denial";
import { useSessionNames } from "./sessions";
import { useQueue } from "./store";

interface Props {
  /** Fixed when the dialog opens. Nothing that arrives later joins them. */
  ids: CallId[];
  outcome: Outcome;
  onAnswered: () => void;
  onClose: () => void;
}

/** Shows each selected call whole, and then answers them together. */
export function Batch({ ids, outcome, onAnswered, onClose }: Props) {
  const [calls, setCalls] = useState<CallDetail[]>();
  const [failure, setFailure] = useState<string>();
  const [isSending, setSending] = useState(false);
  const picked = useQueue((state) => state.picked);
  const nameOf = useSessionNames();
  const list = useRef<HTMLOListElement>(null);
  useEffect(() => {
    Promise.all(ids.toSorted((a, b) => a - b).map((id) => request("call", { id }))).then(setCalls, (error) =>
      setFailure(messageOf(error)),
    );
  }, [ids]);
  const approval_ids =
    calls?.flatMap((call) => (picked.includes(call.row.id) && call.approval_id) || []) ?? [];
  const canSend = approval_ids.length > 0 && !isSending;
  const armed = useArmed(canSend ? approval_ids.join() : undefined);
  const label = `${outcome === "allow" ? "Approve" : "Deny"} ${count(calls && !isSending ? approval_ids.length : ids.length, "call")}`;

  async function send(words?: Pick<Decide, "message" | "note">) {
    setSending(true);
    if (!(await answer({ approval_ids, outcome, ...words }))) return setSending(false);
    useQueue.setState({ picked: [] });
    onAnswered();
    onClose();
  }

  const footer =
    outcome === "deny" ? (
      <Denial
        label={label}
        obstacle={canSend ? undefined : ""}
        onSend={(words) => void send(words)}
        onCancel={onClose}
      />
    ) : (
      <>
        <Button variant="quiet" onClick={onClose}>
          Cancel
        </Button>
        <ApproveButton armed={armed} shortcut="Ctrl+Enter" onApprove={() => void send()}>
          {label}
        </ApproveButton>
      </>
    );
  return (
    <Dialog
      title={`${label}?`}
      wide
      onClose={onClose}
      onConfirm={outcome === "allow" ? () => armed && void send() : undefined}
      footer={footer}
    >
      <FailureNotice why={failure} />
      <ol ref={list} className="batch">
        {calls?.map((call) => (
          <li key={call.row.id}>
            <div className="inline">
              <ToolIcon tool={call.row.tool} />
              <strong>
                <Text>{toolLabel(call.row.tool)}</Text>
              </strong>
              <span className="grow truncate faint">
                <Text>{nameOf(call.row.session)}</Text>
              </span>
              {!picked.includes(call.row.id) && !isSending && <Badge>No longer waits</Badge>}
              {call.row.rule_id && (
                <Badge tone="ask">
                  <Text>{call.row.rule_id}</Text>
                </Badge>
              )}
            </div>
            <InputView call={call} />
          </li>
        ))}
      </ol>
      <OutOfView content={list} />
    </Dialog>
  );
}
