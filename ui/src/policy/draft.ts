// The text being edited. It outlives the screen, so that answering a call in between loses nothing.

import { applyPatch, structuredPatch } from "diff";
import { useEffect } from "react";
import { create } from "zustand";

import type { PolicySource } from "../../generated/PolicySource";
import { useShell } from "../shell/store";
import { useReply } from "../useReply";

interface Draft {
  /** The file that the text was made from. */
  base?: PolicySource;
  text: string;
}

const useDrafts = { real: create<Draft>(() => ({ text: "" })), sample: create<Draft>(() => ({ text: "" })) };

const withoutVersion = (text: string, of: string) => {
  const VERSION = /"version"\s*:\s*\d+/;
  return text.replace(VERSION, (own) => VERSION.exec(of)?.[0] ?? own);
};

/** The draft's changes on top of the present file, unless both changed the same lines. */
export function merged(base: string, text: string, present: string): string | undefined {
  const patch = structuredPatch(
    "",
    "",
    withoutVersion(base, present),
    withoutVersion(text, present),
    "",
    "",
    { context: 1 },
  );
  return applyPatch(present, patch) || undefined;
}

export function useDraft() {
  const store = useDrafts[useShell((state) => (state.status?.sample ? "sample" : "real"))];
  const { base, text } = store();
  const { reply: present, error, reload } = useReply("policy_source", {}, { live: true });
  useEffect(() => {
    const { base, text } = store.getState();
    const isUntouched = !base || text === base.text || text === present?.text;
    if (present && isUntouched) store.setState({ base: present, text: present.text });
  }, [present, store]);
  return {
    base,
    text,
    error,
    isChanged: !!base && text !== base.text,
    /** The file, if it has changed under a draft. */
    outside:
      base && present && text !== base.text && present.revision !== base.revision ? present : undefined,
    setText: (text: string) => store.setState({ text }),
    startFrom: (base: PolicySource, text = base.text) => store.setState({ base, text }),
    reload,
  };
}
