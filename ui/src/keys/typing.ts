// Tells a key press from a letter of a sentence that was meant for another window.

import { toast } from "../design/toast";

/** After a character that is no shortcut, further letters count as text for this long. */
const TYPING_MS = 1200;
/** A deliberate press has no other key this close before it, or after it. */
const ALONE_MS = 300;

let lastText = -Infinity;
let lastKey = -Infinity;
let hasStrayText = false;

export function noteKey(isText: boolean): void {
  lastKey = Math.max(lastKey, performance.now());
  lastText = isText ? performance.now() : -Infinity;
}

/** True for a character that went into no field. False for a sign that the person means this window. */
export function noteStrayText(isStray: boolean): void {
  hasStrayText = isStray;
}

/** Whether this Enter may be the one that sends a message meant for another window. If so, the next one is not. */
export function endsStrayText(): boolean {
  if (!hasStrayText) return false;
  hasStrayText = false;
  toast("Nothing was sent, since that followed stray typing. Press it again to go ahead.", "ask");
  return true;
}

/** A key that lands just as the window comes forward was aimed at the one before. */
export function noteFocus(): void {
  lastKey = performance.now() + ALONE_MS;
}

export function isTyping(): boolean {
  return performance.now() - lastText < TYPING_MS;
}

/**
 * Whether this press stands alone: it follows no other key closely, is released before it repeats,
 * and no other key follows it. The first letter of "and so on" fails, and so does a key that is held.
 */
export function isDeliberate(press: KeyboardEvent): Promise<boolean> {
  const start = performance.now();
  if (press.repeat || start - lastKey < ALONE_MS) return Promise.resolve(false);
  return new Promise((resolve) => {
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    const end = (deliberate: boolean) => {
      listening.abort();
      resolve(deliberate);
    };
    addEventListener("keydown", () => end(false), options);
    addEventListener("blur", () => end(false), { signal: listening.signal });
    addEventListener(
      "keyup",
      (release) => {
        if (release.code !== press.code) return;
        const held = release.timeStamp - press.timeStamp;
        // Where keys do not repeat, only the time tells that one was held.
        if (held > 2 * ALONE_MS) end(false);
        else setTimeout(() => end(true), ALONE_MS - held);
      },
      options,
    );
  });
}
