import { useMemo } from "react";

import { type Field, indentJson, type Json, writeJson } from "../../text/json";
import { Text } from "../../text/Text";
import { CodeText } from "../Code";

const MOST_FIELDS = 40;
const SHORT = 240;

function Value({ json }: { json: Json }) {
  const text = useMemo(() => {
    if (json.kind === "string") return json.value;
    const compact = writeJson(json);
    return compact.length > 60 ? indentJson(compact) : compact;
  }, [json]);
  if (text.length > SHORT || text.includes("\n")) return <CodeText text={text} rows={14} />;
  // Quotes tell the text "500" from the number, and show where blanks begin and end.
  const quoted = json.kind === "string" && /^$|^[\s[{"]|\s$|^(true|false|null|-?\d[\d.e+-]*)$/i.test(text);
  return (
    <span className={json.kind === "string" ? "field-text" : "field-text mono literal"}>
      <Text>{quoted ? `"${text}"` : text}</Text>
    </span>
  );
}

/** Labelled fields, in the order in which they were sent. */
export function Fields({ fields }: { fields: Field[] }) {
  const shown = useMemo((): Field[] => {
    const fits = fields.length <= MOST_FIELDS && fields.every(([name]) => name.length <= SHORT);
    return fits ? fields : [["All fields", { kind: "object", fields }]];
  }, [fields]);
  if (fields.length === 0) return null;
  return (
    <dl className="fields">
      {shown.map(([name, value], index) => (
        <div key={index}>
          <dt>
            <Text>{name}</Text>
          </dt>
          <dd>
            <Value json={value} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
