import "./editor.css";

import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { linter, lintGutter, lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import {
  EditorView,
  highlightActiveLine,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { type Ref, useEffect, useImperativeHandle, useLayoutEffect, useRef } from "react";

import type { PolicyProblem } from "../../generated/PolicyProblem";
import { styleNonce } from "../design/styleNonce";
import { visible } from "../text/Text";
import { request } from "../transport";
import { complete } from "./completion";

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--text-soft)" },
  { tag: tags.string, color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--code-variable)" },
  { tag: tags.punctuation, color: "var(--text-faint)" },
]);

export interface EditorHandle {
  select: (from: number, to: number) => void;
}

interface Props {
  text: string;
  onChange: (text: string) => void;
  /** Called with what the lint finds, shortly after each change. */
  onProblems?: (problems: PolicyProblem[]) => void;
  ref?: Ref<EditorHandle>;
}

/** A policy's text, with completion and lint. It fills a flex container. Tab leaves it, as it does any field. */
export function PolicyEditor({ ref, ...props }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const latest = useRef(props);
  // Typing can run ahead of rendering, so a text that only comes back must not replace a newer one.
  const reported = useRef<string[]>([]);
  useLayoutEffect(() => {
    latest.current = props;
  });

  useEffect(() => {
    async function lint({ state }: EditorView) {
      const problems = await request("policy_problems", { text: state.doc.toString() });
      if (view.current?.state.doc === state.doc) latest.current.onProblems?.(problems);
      return problems.map(({ from, to, is_fatal, message }) => ({
        from,
        to,
        severity: is_fatal ? ("error" as const) : ("warning" as const),
        message: visible(message),
      }));
    }
    const editor = new EditorView({
      parent: host.current!,
      doc: latest.current.text,
      extensions: [
        EditorView.cspNonce.of(styleNonce),
        EditorView.contentAttributes.of({ "aria-label": "Policy text", tabindex: "0" }),
        EditorView.lineWrapping,
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          if (!docChanged || transactions.some((it) => it.isUserEvent("given"))) return;
          const text = state.doc.toString();
          reported.current.push(text);
          latest.current.onChange(text);
        }),
        [lintGutter(), lineNumbers(), highlightActiveLine()],
        highlightSpecialChars({ addSpecialChars: /[\u00a0\u200b-\u200f\u202a-\u202e\u2060-\u2069]/ }),
        [json(), syntaxHighlighting(COLOURS), bracketMatching(), closeBrackets(), indentOnInput(), history()],
        autocompletion({ override: [complete], icons: false }),
        linter(lint, { delay: 200 }),
        keymap.of([
          { key: "Tab", run: acceptCompletion },
          ...closeBracketsKeymap,
          ...defaultKeymap,
          ...searchKeymap,
          ...historyKeymap,
          ...lintKeymap,
        ]),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  useEffect(() => {
    const doc = view.current?.state.doc;
    const echo = reported.current.lastIndexOf(props.text);
    reported.current = echo < 0 ? [] : reported.current.slice(echo + 1);
    if (echo < 0 && doc && doc.toString() !== props.text) {
      view.current?.dispatch({
        changes: { from: 0, to: doc.length, insert: props.text },
        userEvent: "given",
      });
    }
  }, [props.text]);

  useImperativeHandle(ref, () => ({
    select(from, to) {
      const end = view.current?.state.doc.length ?? 0;
      view.current?.dispatch({
        selection: { anchor: Math.min(from, end), head: Math.min(to, end) },
        scrollIntoView: true,
      });
      view.current?.focus();
    },
  }));
  return <div ref={host} className="policy-editor" />;
}
