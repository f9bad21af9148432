// `JSON.parse` rounds large numbers and sorts numeric keys. A reviewer must see an input as it was sent.

export type Json =
  | { kind: "string"; value: string }
  | { kind: "literal"; text: string }
  | { kind: "array"; items: Json[] }
  | { kind: "object"; fields: Field[] };

export type Field = [name: string, value: Json];

/** Splits valid JSON, which the desk has checked, into its tokens. */
function* tokens(text: string): Generator<string, undefined> {
  const next = /["{}[\],:]|[^\s"{}[\],:]+/g;
  for (let match; (match = next.exec(text));) {
    if (match[0] === '"') next.lastIndex = endOfString(text, match.index);
    yield text.slice(match.index, next.lastIndex);
  }
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

export function readJson(text: string): Json {
  const stream = tokens(text);
  function take(): string {
    const token = stream.next().value;
    if (token === undefined) throw new Error("The input is cut short.");
    return token === "," || token === ":" ? take() : token;
  }
  function value(token: string): Json {
    if (token === "[") {
      const items: Json[] = [];
      while ((token = take()) !== "]") items.push(value(token));
      return { kind: "array", items };
    }
    if (token === "{") {
      const fields: Field[] = [];
      while ((token = take()) !== "}") fields.push([JSON.parse(token) as string, value(take())]);
      return { kind: "object", fields };
    }
    return token.startsWith('"')
      ? { kind: "string", value: JSON.parse(token) as string }
      : { kind: "literal", text: token };
  }
  return value(take());
}

/** Lays JSON out on lines, changing nothing but the white space between its tokens. */
export function indentJson(text: string): string {
  let result = "";
  let depth = 0;
  let previous = "";
  for (const token of tokens(text)) {
    const opened = previous === "{" || previous === "[";
    const closes = token === "}" || token === "]";
    depth += Number(opened) - Number(closes);
    if (opened !== closes || previous === ",") result += `\n${"  ".repeat(depth)}`;
    result += token === ":" ? ": " : token;
    previous = token;
  }
  return result;
}

export function writeJson(json: Json): string {
  switch (json.kind) {
    case "string":
      return JSON.stringify(json.value);
    case "literal":
      return json.text;
    case "array":
      return `[${json.items.map(writeJson).join(",")}]`;
    case "object":
      return `{${json.fields.map(([name, value]) => `${JSON.stringify(name)}:${writeJson(value)}`).join(",")}}`;
  }
}

export function stringField(fields: Field[], name: string): string | undefined {
  const value = fields.find((field) => field[0] === name)?.[1];
  return value?.kind === "string" ? value.value : undefined;
}
