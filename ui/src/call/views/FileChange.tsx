import { FileText } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";

import { number } from "../../text/format";
import { Text } from "../../text/Text";
import { Code, CodeText } from "../Code";
import { diff } from "./diff";

const LONGEST_PATH = 400;

export function FileFrame({
  path,
  aside,
  children,
}: {
  path: string;
  aside?: ReactNode;
  children?: ReactNode;
}) {
  const nameStart = Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1;
  const isPlain = path.length <= LONGEST_PATH && !path.includes("\n");
  return (
    <div className="framed">
      <div className="frame-title">
        <FileText aria-hidden />
        <span className="grow mono path">
          {isPlain ? (
            <>
              <span className="soft">
                <Text>{path.slice(0, nameStart)}</Text>
              </span>
              <strong>
                <Text>{path.slice(nameStart)}</Text>
              </strong>
            </>
          ) : (
            <CodeText text={path} rows={8} />
          )}
        </span>
        {aside}
      </div>
      {children}
    </div>
  );
}

interface Props {
  path: string;
  before: string;
  after: string;
  /** `before` is the whole present file, most of which may stay the same. */
  wholeFile?: boolean;
  note?: string;
}

export function FileChange({ path, before, after, wholeFile = false, note }: Props) {
  const [hideUnchanged, setHideUnchanged] = useState(wholeFile);
  const { lines, added, removed } = useMemo(
    () => diff(before, after, hideUnchanged),
    [before, after, hideUnchanged],
  );
  const totals = (
    <span className="mono totals">
      <span className="toned tone-allow">+{number(added)}</span>{" "}
      <span className="toned tone-deny">−{number(removed)}</span>
    </span>
  );
  return (
    <FileFrame path={path} aside={totals}>
      {lines.length > 0 && <Code lines={lines} rows={40} numbered={wholeFile} />}
      {note && (
        <div className="frame-note hint">
          <span className="grow">{note}</span>
          {hideUnchanged && lines.some((line) => line.gap && !line.change) && (
            <button type="button" className="link" onClick={() => setHideUnchanged(false)}>
              Show unchanged lines
            </button>
          )}
        </div>
      )}
    </FileFrame>
  );
}
