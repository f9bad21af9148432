// Keys and values from the policy's JSON Schema, for text that is not valid JSON yet.

import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";

import { request } from "../transport";

interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  anyOf?: Schema[];
  description?: string;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | false;
  items?: Schema;
  enum?: string[];
  examples?: string[];
}

/** An open list, or an open object with the keys so far and the one whose value is being written. */
type Level = { isList: boolean; keys: string[]; key?: string };

function levelsAt(before: string): Level[] {
  const levels: Level[] = [];
  for (const [token, text, colon] of before.matchAll(/"((?:[^"\\\n]|\\.)*)"(\s*:)?|[[\]{},]/g)) {
    const level = levels.at(-1);
    if (token === "{" || token === "[") levels.push({ isList: token === "[", keys: [] });
    else if (token === "}" || token === "]") levels.pop();
    else if (level && token === ",") level.key = undefined;
    else if (level && colon) level.keys.push((level.key = text ?? ""));
  }
  return levels;
}

let schema: Promise<Schema> | undefined;

export async function complete(context: CompletionContext): Promise<CompletionResult | null> {
  const root = await (schema ??= request("policy_schema", {}) as Promise<Schema>);
  const forms = (one?: Schema | false): Schema[] =>
    one
      ? [one, ...[root.$defs?.[one.$ref?.split("/").at(-1) ?? ""], ...(one.anyOf ?? [])].flatMap(forms)]
      : [];

  const word = context.matchBefore(/"?[\w$*-]*/);
  if (!word || (!word.text && !context.explicit)) return null;
  const before = context.state.sliceDoc(0, word.from);
  if (!/[[{,:]\s*$/.test(before)) return null;
  const levels = levelsAt(before);
  const last = levels.at(-1);
  const wantsKey = !!last && !last.isList && last.key === undefined;
  const here = (wantsKey ? levels.slice(0, -1) : levels).reduce(
    (outer, { isList, key = "" }) =>
      outer.flatMap((one) => forms(isList ? one.items : (one.properties?.[key] ?? one.additionalProperties))),
    forms(root),
  );

  const rest = context.state.sliceDoc(context.pos, context.state.doc.lineAt(context.pos).to);
  const [ending = "", colon] = (word.text.startsWith('"') && /^[\w$*-]*"(\s*:)?/.exec(rest)) || [];
  const option = (label: string, info?: string): Completion => ({
    label,
    info,
    apply(view, _completion, from, to) {
      const insert = wantsKey ? `"${label}":${colon ? "" : " "}` : `"${label}"`;
      view.dispatch({
        changes: { from: word.from, to: Math.max(from, to) + ending.length, insert },
        selection: { anchor: word.from + insert.length },
      });
    },
  });
  const options = wantsKey
    ? here
        .flatMap((one) => Object.entries(one.properties ?? {}))
        .filter(([key]) => !last.keys.includes(key))
        .map(([key, value]) => option(key, forms(value).find((form) => form.description)?.description))
    : here.flatMap((one) => one.enum ?? one.examples ?? []).map((value) => option(value));
  return { from: word.from + Number(word.text.startsWith('"')), options };
}
