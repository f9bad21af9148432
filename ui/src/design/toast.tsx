import { create } from "zustand";

import { Text } from "../text/Text";
import { useModals } from "./modals";
import { Notice, type Tone } from "./Notice";

/** `modal` is the one that was on top when it was said. */
const useToast = create<{ toast?: { text: string; tone: Tone; modal?: string } }>(() => ({}));
let timer: number | undefined;

/** Says one thing for a few seconds, in place of the last. */
export function toast(text: string, tone: Tone = "neutral"): void {
  useToast.setState({ toast: { text, tone, modal: useModals.getState().open.at(-1) } });
  clearTimeout(timer);
  timer = window.setTimeout(() => useToast.setState({ toast: undefined }), tone === "deny" ? 9000 : 3500);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function toastError(error: unknown): void {
  toast(messageOf(error), "deny");
}

/** The page has one, and so has each modal, behind which a toast would be neither seen nor read out. */
export function Toasts({ modal }: { modal?: string }) {
  const shown = useToast((state) => state.toast);
  const place = useModals(({ open }) => open.find((id) => id === shown?.modal));
  return (
    <div className="toasts" role="status">
      {shown && place === modal && (
        <Notice tone={shown.tone}>
          <Text>{shown.text}</Text>
        </Notice>
      )}
    </div>
  );
}
