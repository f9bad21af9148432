import "./policy.css";

import { Equal, Lock, LockOpen } from "lucide-react";
import { useState } from "react";

import type { PolicySource } from "../../generated/PolicySource";
import { FileChange } from "../call/views/FileChange";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { FailureNotice } from "../design/Failure";
import { Badge } from "../design/Notice";
import { messageOf, toast } from "../design/toast";
import { count } from "../text/format";
import { Text } from "../text/Text";
import { request } from "../transport";
import { useReply } from "../useReply";

const DIRECTIONS = {
  loosens: { label: "Loosens", tone: "deny", icon: LockOpen },
  tightens: { label: "Tightens", tone: "allow", icon: Lock },
  neutral: { label: "Neutral", tone: "neutral", icon: Equal },
} as const;

interface Props {
  text: string;
  /** The revision of the file that the text was made from. */
  replaces: string;
  onSaved: (saved: PolicySource) => void;
  onClose: () => void;
}

/** What a text would change, loosenings first, and the way to save it. */
export function SaveDialog({ text, replaces, onSaved, onClose }: Props) {
  const { reply: review, error } = useReply("policy_review", { text });
  const [failure, setFailure] = useState<string>();
  const [isSaving, setSaving] = useState(false);
  const isOutdated = !!review && review.present.revision !== replaces;
  const obstacle =
    failure ??
    error ??
    (isOutdated ? "policy.json was changed meanwhile, so this cannot be saved over it." : undefined);
  const canSave = !!review && !obstacle && !isSaving;
  const loosenings = review?.changes.filter(({ direction }) => direction === "loosens").length ?? 0;

  async function save() {
    if (!canSave) return;
    setSaving(true);
    try {
      onSaved(await request("policy_save", { text: review.text, replaces }));
      toast("Saved. It holds from the next call on.", "allow");
      onClose();
    } catch (error) {
      setFailure(messageOf(error));
    }
  }

  const footer = (
    <>
      <span className="grow hint">
        {review &&
          (loosenings > 0
            ? `${count(loosenings, "change")} may let more calls through.`
            : "No change lets more calls through.")}
      </span>
      <Button variant="quiet" onClick={onClose}>
        Cancel
      </Button>
      <Button variant="primary" shortcut="Ctrl+Enter" disabled={!canSave} onClick={() => void save()}>
        Save policy
      </Button>
    </>
  );
  return (
    <Dialog title="Save these changes?" wide onClose={onClose} onConfirm={() => void save()} footer={footer}>
      <FailureNotice why={obstacle} />
      {review && (
        <>
          <ul className="policy-changes" aria-label="Changes">
            {review.changes.map(({ direction, rule_id, summary }, index) => (
              <li key={index}>
                <Badge {...DIRECTIONS[direction]}>{DIRECTIONS[direction].label}</Badge>
                <span className="grow">
                  {rule_id && (
                    <strong>
                      <Text>{`${rule_id}: `}</Text>
                    </strong>
                  )}
                  <Text>{summary}</Text>
                </span>
              </li>
            ))}
          </ul>
          <FileChange path={review.present.path} before={review.present.text} after={review.text} wholeFile />
        </>
      )}
    </Dialog>
  );
}
