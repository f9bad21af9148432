// `JSON.parse` rounds large numbers and sorts numeric keys. A reviewer must see an input as it was sent.
// Everything here takes valid JSON, which the desk has checked.

/** A string is decoded. Any other value stays the JSON text that it was. */
export interface Field {
  name: string;
  text: string;
  isString: boolean;
}

/** Laying out more than this would take longer than anybody waits, so it stays on one line. */
const LARGEST_LAID_OUT = 300_000;
const [QUOTE, COMMA, OPEN, CLOSE] = [...'",{}'].map((character) => character.charCodeAt(0));
/** Turns the code of a square bracket into that of its brace. */
const TO_BRACE = 0x20;

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

function endOfValue(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at) - 1;
    else if ((code | TO_BRACE) === OPEN) depth++;
    else if ((code | TO_BRACE) === CLOSE ? depth-- === 0 : code === COMMA && depth === 0) return at;
  }
  return text.length;
}

/** An object's fields, in order. */
export function readFields(object: string): Field[] {
  const fields: Field[] = [];
  for (let start = object.indexOf('"'); start >= 0;) {
    const colon = object.indexOf(":", endOfString(object, start));
    const end = endOfValue(object, colon + 1);
    const value = object.slice(colon + 1, end).trim();
    const isString = value.startsWith('"');
    const name = JSON.parse(object.slice(start, colon)) as string;
    fields.push({ name, text: isString ? (JSON.parse(value) as string) : value, isString });
    start = object.indexOf('"', end);
  }
  return fields;
}

function* tokens(text: string): Generator<string> {
  const next = /["{}[\],:]|[^\s"{}[\],:]+/g;
  for (let match; (match = next.exec(text));) {
    if (match[0] === '"') next.lastIndex = endOfString(text, match.index);
    yield text.slice(match.index, next.lastIndex);
  }
}

/** Lays JSON out on lines, changing nothing but the white space between its tokens. */
export function indentJson(text: string): string {
  if (text.length > LARGEST_LAID_OUT) return text;
  let result = "";
  let depth = 0;
  let previous = "";
  for (const token of tokens(text)) {
    const opened = previous === "{" || previous === "[";
    const closes = token === "}" || token === "]";
    depth += Number(opened) - Number(closes);
    if (opened !== closes || previous === ",") result += `\n${"  ".repeat(Math.min(depth, 20))}`;
    result += token === ":" ? ": " : token;
    previous = token;
  }
  return result;
}

/** The same JSON, with letters in place of escapes such as `\u00e9`. */
export function withPlainLetters(text: string): string {
  if (text.length > LARGEST_LAID_OUT) return text;
  const plain = (token: string) => (token.startsWith('"') ? JSON.stringify(JSON.parse(token)) : token);
  return Array.from(tokens(text), plain).join("");
}
