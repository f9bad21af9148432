// Tells a key press from a letter of a sentence that was meant for another window.

/** After a character that is no shortcut, further letters count as text for this long. */
const TYPING_MS = 1200;
/** A deliberate press has no other key this close before it, or after it. */
const ALONE_MS = 300;

let lastText = -Infinity;
let lastKey = -Infinity;

export function noteKey(isText: boolean): void {
  lastKey = Math.max(lastKey, performance.now());
  lastText = isText ? performance.now() : -Infinity;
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
