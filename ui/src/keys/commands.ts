// One list of what can be done right now. The keys, the palette and the key help all read it.

import { useLayoutEffect, useRef } from "react";

import { isTyping, noteKey, noteStrayText } from "./typing";

export interface Command {
  title: string;
  group: string;
  /** Such as `J`, `?`, `Ctrl+K` or `ArrowDown`. The first is the one shown. */
  keys?: string[];
  disabled?: boolean;
  /** Runs again while its key is held. Only for moving about. */
  repeats?: boolean;
  /** Listed in the key help but not in the palette. */
  keyOnly?: boolean;
  run: (event?: KeyboardEvent) => void;
}

const sources = new Set<{ current: Command[] }>();

export function currentCommands(): Command[] {
  return [...sources].flatMap((source) => source.current);
}

/** Offers these commands for as long as the component is mounted. */
export function useCommands(commands: Command[]): void {
  const source = useRef(commands);
  useLayoutEffect(() => {
    source.current = commands;
  });
  useLayoutEffect(() => {
    sources.add(source);
    return () => void sources.delete(source);
  }, []);
}

export function nameOfKey(event: KeyboardEvent): string {
  const isLetter = /^[a-z]$/i.test(event.key);
  return [
    (event.ctrlKey || event.metaKey) && "Ctrl",
    event.altKey && "Alt",
    event.shiftKey && (isLetter || event.key.length > 1) && "Shift",
    isLetter ? event.key.toUpperCase() : event.key,
  ]
    .filter(Boolean)
    .join("+");
}

function takesKey(target: EventTarget | null, key: string): boolean {
  if (!(target instanceof HTMLElement) || key.startsWith("Ctrl+")) return false;
  if (key.startsWith("Arrow") && target.matches("[type=radio], [data-scrolls]")) return true;
  return (
    target.isContentEditable || target.matches("textarea, select, input:not([type=checkbox], [type=radio])")
  );
}

export function handleKey(event: KeyboardEvent): void {
  if (["Shift", "Control", "Alt", "Meta", "CapsLock"].includes(event.key)) return;
  const key = nameOfKey(event);
  const isTaken = takesKey(event.target, key);
  const isOurs =
    !event.defaultPrevented && !isTaken && !document.querySelector("dialog[open], .sidebar-open");
  const bound = isOurs ? currentCommands().filter((command) => command.keys?.includes(key)) : [];
  const isCharacter = event.key.length === 1 && !key.startsWith("Ctrl+");
  const isText = isCharacter && (bound.length === 0 || isTyping());
  const command = bound.find((command) => !command.disabled);
  if (command && !isText) {
    event.preventDefault();
    noteStrayText(false);
    if (!event.repeat || command.repeats) command.run(event);
  }
  if (isText && !isTaken && event.key !== " ") noteStrayText(true);
  // What is typed into a field stops counting once Enter, Escape or a shortcut ends it.
  noteKey(isText || event.key === "Backspace");
}
