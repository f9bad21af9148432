import "./call.css";

import { type ReactNode, useMemo } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import { Notice } from "../design/Notice";
import { indentJson, readFields } from "../text/json";
import { CodeText } from "./Code";
import { Address } from "./views/Address";
import { Fields, fitsFields } from "./views/Fields";
import { FileChange, FileFrame } from "./views/FileChange";
import { Shell } from "./views/Shell";

/** What a tool's own view draws, and the fields that it covers. All others are listed after it. */
type View = (
  text: (field: string) => string | undefined,
  call: CallDetail,
) => [ReactNode, ...string[]] | undefined;

const shell: View = (text, call) => {
  const command = text("command");
  if (command !== undefined)
    return [<Shell command={command} parts={call.verdict?.parts ?? []} />, "command"];
};

const edit: View = (text) => {
  const [path, before, after] = [text("file_path"), text("old_string"), text("new_string")];
  if (path === undefined || before === undefined || after === undefined) return;
  return [<FileChange path={path} before={before} after={after} />, "file_path", "old_string", "new_string"];
};

const write: View = (text, { present_file: present, row }) => {
  const [path, after] = [text("file_path"), text("content")];
  if (path === undefined || after === undefined) return;
  let note =
    row.standing === "waiting"
      ? "This replaces whatever the file holds, which cannot be seen from here."
      : undefined;
  if (present?.state === "absent") note = "This file does not exist yet.";
  if (present?.state === "text") note = "Compared with the file as it is now.";
  if (present?.state === "unreadable") note = `This replaces a file that cannot be compared: ${present.why}.`;
  const before = present?.state === "text" ? present.text : "";
  return [
    <FileChange path={path} before={before} after={after} note={note} wholeFile />,
    "file_path",
    "content",
  ];
};

const read: View = (text) => {
  const path = text("file_path");
  if (path !== undefined) return [<FileFrame path={path} />, "file_path"];
};

const fetch: View = (text) => {
  const address = text("url");
  if (address !== undefined) return [<Address address={address} />, "url"];
};

const VIEWS = new Map(
  Object.entries({ Bash: shell, PowerShell: shell, Edit: edit, Write: write, Read: read, WebFetch: fetch }),
);

function Formatted({ call, input }: { call: CallDetail; input: string }) {
  const fields = useMemo(() => readFields(input), [input]);
  if (fields.length === 0) return <p className="faint">This call has no input.</p>;
  const text = (name: string) => fields.find((field) => field.name === name && field.isString)?.text;
  const [view, ...covered]: [ReactNode, ...string[]] = VIEWS.get(call.row.tool)?.(text, call) ?? [null];
  const others = fields.filter(({ name }) => !covered.includes(name));
  return (
    <>
      {view}
      {fitsFields(others) ? <Fields fields={others} /> : <Raw input={input} />}
    </>
  );
}

function Raw({ input }: { input: string }) {
  return (
    <div className="framed raw">
      <CodeText text={useMemo(() => indentJson(input), [input])} rows={40} />
    </div>
  );
}

/** A call's whole input, in its tool's own view or as the JSON that was sent. */
export function InputView({ call, raw }: { call: CallDetail; raw?: boolean }) {
  if (call.input === null) return <Notice>The input was pruned from the log.</Notice>;
  return (
    <div className="input-view">
      {raw ? <Raw input={call.input} /> : <Formatted call={call} input={call.input} />}
    </div>
  );
}
