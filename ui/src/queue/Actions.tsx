import { Clock, Plus } from "lucide-react";
import { Suspense, useDeferredValue, useLayoutEffect, useRef, useState } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import type { Decide } from "../../generated/Decide";
import { Button } from "../design/Button";
import { toast, toastError } from "../design/toast";
import { type Command, useCommands } from "../keys/commands";
import { isDeliberate } from "../keys/typing";
import { useShell } from "../shell/store";
import { useObstacle } from "../team/review";
import { toolLabel } from "../text/format";
import { duration, TimeLeft, useTimeUntil } from "../text/time";
import { request } from "../transport";
import { answer, useArmed } from "./answer";
import { ANSWER_DIALOGS, type AnswerDialog } from "./answerDialogs";
import { ApproveButton } from "./ApproveButton";
import { Denial } from "./Denial";
import { useQueue } from "./store";

const NEAR_MS = 90 * 60_000;
const NARROW = matchMedia("(max-width: 700px)");

const group = "Answer";
const APPROVE = { title: "Approve", group, keys: ["A"] };
const DENY = { title: "Deny with a message", group, keys: ["D"] };
const EXTEND = { title: "Give 15 more minutes", group, keys: ["E"] };

/** For the key help, which lists them also while there is no call to answer. */
export const ANSWER_KEYS: Command[] = [
  APPROVE,
  DENY,
  { title: "Send the denial", group, keys: ["Ctrl+Enter"] },
  ...ANSWER_DIALOGS.map(({ title, key }) => ({ title, group, keys: [key] })),
  EXTEND,
].map((command) => ({ ...command, disabled: true, run: () => {} }));

function Deadline({ until, onExtend }: { until: string; onExtend: () => void }) {
  const isNear = useTimeUntil(until) < NEAR_MS;
  return (
    <>
      <span className="inline deadline soft">
        <Clock aria-hidden className="faint" />
        <TimeLeft until={until} />
      </span>
      {isNear && (
        <Button variant="quiet" icon={Plus} shortcut="E" title={EXTEND.title} onClick={onExtend}>
          <span className="unseen">Wait another</span> 15 min
        </Button>
      )}
    </>
  );
}

interface Props {
  call: CallDetail;
  /** False while the selection has moved on and this call is still on screen. */
  isCurrent: boolean;
  onAnswered: () => void;
}

/** The means to answer one call. Each call gets a fresh one, so no focus, draft or press carries over to the next. */
export function Actions({ call, isCurrent, onAnswered }: Props) {
  const { row, approval_id } = call;
  const [isDenying, setDenying] = useState(false);
  const [isPressed, setPressed] = useState(false);
  const [isSending, setSending] = useState(false);
  const [dialog, setDialog] = useState<AnswerDialog>();
  const loadedDialog = useDeferredValue(dialog);
  const { shows, pane } = useQueue();
  const isInBatch = useQueue((state) => state.picked.length > 0);
  const permitted = useShell((state) => state.status?.permitted);
  const isOpen = row.standing === "waiting" && isCurrent && !isSending;
  const obstacle = useObstacle(row);
  const armed = useArmed(
    isOpen && !obstacle && !isDenying && !dialog && !isInBatch
      ? `${approval_id} ${shows} ${pane}`
      : undefined,
  );

  const isStillArmed = useRef(false);
  useLayoutEffect(() => {
    isStillArmed.current = armed;
    return () => void (isStillArmed.current = false);
  }, [armed]);

  async function send(decide: Omit<Decide, "approval_ids">) {
    if (!approval_id) return;
    setSending(true);
    const gist = row.gist.length > 48 ? `${row.gist.slice(0, 48)}…` : row.gist;
    if (await answer({ approval_ids: [approval_id], ...decide }, `${toolLabel(row.tool)}: ${gist}`)) {
      setDenying(false);
      // It may wait on for other reviewers, and can still be denied.
      if (row.review) setSending(false);
      onAnswered();
    } else {
      setSending(false);
    }
  }

  async function approve(press?: KeyboardEvent) {
    // In a narrow window the list hides the call, and what is not seen is not approved.
    if (NARROW.matches && pane === "list") return useQueue.setState({ pane: "call" });
    if (!armed) return;
    setPressed(true);
    const isMeant = !press || (await isDeliberate(press));
    setPressed(false);
    if (!isMeant) toast("Not approved: press A once, on its own.");
    else if (isStillArmed.current) await send({ outcome: "allow" });
  }

  function extend() {
    if (!approval_id) return;
    request("extend", { approval_id }).then((deadline) => {
      const left = duration(Date.parse(deadline) - Date.now());
      toast(
        deadline === row.expires_at ? "This agent will not wait any longer." : `It now expires in ${left}.`,
      );
    }, toastError);
  }

  const open = (action: () => void) => () => {
    useQueue.setState({ pane: "call" });
    action();
  };
  const dialogs = ANSWER_DIALOGS.filter(({ needs }) => permitted?.includes(needs) && !row.review?.is_teams);
  const disabled = !isOpen || isInBatch;
  useCommands([
    { ...APPROVE, disabled, run: (press) => void approve(press) },
    { ...DENY, disabled, run: open(() => setDenying(true)) },
    ...dialogs.map((entry) => ({
      title: entry.title,
      group,
      keys: [entry.key],
      disabled,
      run: open(() => setDialog(entry)),
    })),
    { ...EXTEND, disabled: !isOpen, run: extend },
  ]);

  return (
    <>
      {isDenying ? (
        <footer className="actions">
          <Denial
            label="Deny"
            obstacle={isSending ? "" : row.standing === "waiting" ? undefined : "This call no longer waits."}
            onSend={(words) => isOpen && void send({ outcome: "deny", ...words })}
            onCancel={() => setDenying(false)}
          />
        </footer>
      ) : (
        row.expires_at && (
          <footer className="actions">
            <Deadline until={row.expires_at} onExtend={extend} />
            <span className="inline answers">
              <Button shortcut="D" disabled={isInBatch} onClick={() => setDenying(true)}>
                Deny
              </Button>
              {dialogs.map((entry) => (
                <Button
                  key={entry.key}
                  shortcut={entry.key}
                  disabled={isInBatch}
                  onClick={() => setDialog(entry)}
                >
                  {entry.label}
                </Button>
              ))}
              <ApproveButton armed={armed} pressed={isPressed} shortcut="A" onApprove={() => void approve()}>
                Approve
              </ApproveButton>
            </span>
          </footer>
        )
      )}
      <Suspense>
        {dialog && loadedDialog && (
          <dialog.component call={call} onClose={() => setDialog(undefined)} onAnswered={onAnswered} />
        )}
      </Suspense>
    </>
  );
}
