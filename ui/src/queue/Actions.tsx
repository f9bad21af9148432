import { Clock, Plus } from "lucide-react";
import { lazy, Suspense, useDeferredValue, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";

import type { CallDetail } from "../../generated/CallDetail";
import type { Decide } from "../../generated/Decide";
import { Button } from "../design/Button";
import { useModals } from "../design/modals";
import { toast, toastError } from "../design/toast";
import { type Command, useCommands } from "../keys/commands";
import { isDeliberate } from "../keys/typing";
import { usePermitted, useShell } from "../shell/store";
import { useObstacle } from "../team/review";
import { toolLabel } from "../text/format";
import { duration, TimeLeft, useTimeUntil } from "../text/time";
import { request } from "../transport";
import { answer, useArmed } from "./answer";
import { ApproveButton } from "./ApproveButton";
import { Denial } from "./Denial";
import { useQueue } from "./store";

const RememberDialog = lazy(() => import("../remember/RememberDialog"));

const NEAR_MS = 90 * 60_000;
const NARROW = matchMedia("(max-width: 700px)");

const group = "Answer";
const APPROVE = { title: "Approve", group, keys: ["A"] };
const DENY = { title: "Deny with a message", group, keys: ["D"] };
const REMEMBER = { title: "Approve or deny, and remember…", group, keys: ["R"] };
const EXTEND = { title: "Give 15 more minutes", group, keys: ["E"] };

/** For the key help, which lists them also while there is no call to answer. */
export const ANSWER_KEYS: Command[] = [
  APPROVE,
  DENY,
  { title: "Send the denial", group, keys: ["Ctrl+Enter"] },
  REMEMBER,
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
  const [isRemembering, setRemembering] = useState(false);
  const showsRemember = useDeferredValue(isRemembering) && isRemembering;
  const shows = useQueue((state) => state.shows);
  const pane = useQueue((state) => state.pane);
  const isInBatch = useQueue((state) => state.picked.length > 0);
  const isBehindModal = useModals(({ open }) => open.length > 0);
  const isBehindSidebar = useShell((state) => state.sidebarOpen);
  const mayRemember = usePermitted("remember") && !row.review?.is_teams;
  const approveButton = useRef<HTMLButtonElement>(null);
  const isOpen = row.standing === "waiting" && isCurrent && !isSending;
  const obstacle = useObstacle(row);
  const isAttended = !isDenying && !isRemembering && !isInBatch && !isBehindModal && !isBehindSidebar;
  const armed = useArmed(isOpen && !obstacle && isAttended ? `${approval_id} ${shows} ${pane}` : undefined);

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

  /** The palette hides the call, and its Enter may have been meant for another program's, so it only leads here. */
  function offerApproval() {
    flushSync(() => useQueue.setState({ pane: "call" }));
    approveButton.current?.focus();
    if (approveButton.current) toast("Press Enter to approve this call.");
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
  const disabled = !isOpen || isInBatch;
  useCommands([
    { ...APPROVE, disabled, run: (press) => (press ? void approve(press) : offerApproval()) },
    { ...DENY, disabled, run: open(() => setDenying(true)) },
    { ...REMEMBER, disabled: disabled || !mayRemember, run: open(() => setRemembering(true)) },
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
              {mayRemember && (
                <Button shortcut="R" disabled={isInBatch} onClick={() => setRemembering(true)}>
                  Remember…
                </Button>
              )}
              <ApproveButton
                ref={approveButton}
                armed={armed}
                pressed={isPressed}
                shortcut="A"
                onApprove={() => void approve()}
              >
                Approve
              </ApproveButton>
            </span>
          </footer>
        )
      )}
      <Suspense>
        {showsRemember && (
          <RememberDialog call={call} onClose={() => setRemembering(false)} onAnswered={onAnswered} />
        )}
      </Suspense>
    </>
  );
}
