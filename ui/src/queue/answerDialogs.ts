import { type ComponentType, lazy } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import type { Operation } from "../transport";

export interface AnswerDialogProps {
  call: CallDetail;
  onClose: () => void;
  /** To be called once the call is decided. The queue then moves on. */
  onAnswered: () => void;
}

export interface AnswerDialog {
  /** On the button. */
  label: string;
  /** In the palette and the key help. */
  title: string;
  key: string;
  needs: Operation;
  /** Loaded with `lazy`. It approves through `useArmed` and `ApproveButton`. */
  component: ComponentType<AnswerDialogProps>;
}

/** Further ways to answer a waiting call. Each gets a button beside Deny and Approve, and a key. */
export const ANSWER_DIALOGS: AnswerDialog[] = [
  {
    label: "Remember…",
    title: "Approve or deny, and remember…",
    key: "R",
    needs: "remember",
    component: lazy(() => import("../remember/RememberDialog")),
  },
];
