import { create } from "zustand";

import { Text } from "../text/Text";
import { Notice, type Tone } from "./Notice";

const useToast = create<{ toast?: { text: string; tone: Tone } }>(() => ({}));
let timer: number | undefined;

/** Says one thing for a few seconds, in place of the last. */
export function toast(text: string, tone: Tone = "neutral"): void {
  useToast.setState({ toast: { text, tone } });
  clearTimeout(timer);
  timer = window.setTimeout(() => useToast.setState({ toast: undefined }), tone === "deny" ? 9000 : 3500);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function toastError(error: unknown): void {
  toast(messageOf(error), "deny");
}

export function Toasts() {
  const shown = useToast((state) => state.toast);
  return (
    <div className="toasts" role="status">
      {shown && (
        <Notice tone={shown.tone}>
          <Text>{shown.text}</Text>
        </Notice>
      )}
    </div>
  );
}
