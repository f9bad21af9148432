import { useMemo } from "react";

import { type Field, indentJson, withPlainLetters } from "../../text/json";
import { Text } from "../../text/Text";
import { CodeText } from "../Code";

const MOST_FIELDS = 40;
const SHORT = 240;
const ONE_LINE = 60;

function Value({ text: sent, isString }: Field) {
  const text = useMemo(() => {
    if (isString) return sent;
    const plain = withPlainLetters(sent);
    return plain.length > ONE_LINE ? indentJson(plain) : plain;
  }, [sent, isString]);
  if (text.length > SHORT || text.includes("\n")) return <CodeText text={text} rows={14} />;
  // Quotes tell the text "500" from the number, and show where blanks begin and end.
  const quoted = isString && /^$|^[\s[{"]|\s$|^(true|false|null|-?\d[\d.e+-]*)$/i.test(text);
  return (
    <span className={isString ? "field-text" : "field-text mono literal"}>
      <Text>{quoted ? `"${text}"` : text}</Text>
    </span>
  );
}

export function fitsFields(fields: Field[]): boolean {
  return fields.length <= MOST_FIELDS && fields.every(({ name }) => name.length <= SHORT);
}

/** Labelled fields, in the order in which they were sent. */
export function Fields({ fields }: { fields: Field[] }) {
  if (fields.length === 0) return null;
  return (
    <dl className="fields">
      {fields.map((field, index) => (
        <div key={index}>
          <dt>
            <Text>{field.name}</Text>
          </dt>
          <dd>
            <Value {...field} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
