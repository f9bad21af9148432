import { type ReactNode, useState } from "react";

import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { toastError } from "./toast";

interface Props {
  title: string;
  verb: string;
  onConfirm: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** Asks before something that cannot be taken back. */
export function Confirm({ title, verb, onConfirm, onClose, children }: Props) {
  const [isBusy, setBusy] = useState(false);
  function confirm() {
    setBusy(true);
    void onConfirm().catch(toastError).finally(onClose);
  }
  const footer = (
    <>
      <Button variant="quiet" onClick={onClose}>
        Cancel
      </Button>
      <Button variant="danger" disabled={isBusy} onClick={confirm}>
        {verb}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} footer={footer}>
      <p>{children}</p>
    </Dialog>
  );
}
