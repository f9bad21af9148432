import { useState } from "react";

import { EFFECTS } from "../call/effects";
import { Select, TextField } from "../design/Form";
import { Badge, Notice } from "../design/Notice";
import { Section } from "../design/Page";
import { useQueue } from "../queue/store";
import { Text } from "../text/Text";
import type { Arguments } from "../transport";
import { useReply } from "../useReply";
import { useSettled } from "../useSettled";

const KINDS = {
  Bash: { name: "Run a command", label: "Command", field: "command", example: "git push --force" },
  Read: { name: "Read a file", label: "Path", field: "file_path", example: ".env" },
  Edit: { name: "Change a file", label: "Path", field: "file_path", example: "src/main.rs" },
  WebFetch: { name: "Fetch a page", label: "Address", field: "url", example: "https://example.com" },
  other: { name: "Another tool", label: "Input as JSON", field: undefined, example: '{"amount": 120}' },
};
const SOME_PROJECT = "/project";
type Kind = keyof typeof KINDS;

function Answer({ trial }: { trial: Arguments<"policy_try"> }) {
  const { reply: verdict, error } = useReply("policy_try", useSettled(trial, 120));
  if (!verdict)
    return (
      error && (
        <Notice>
          <Text>{error}</Text>
        </Notice>
      )
    );
  const { label, tone, icon } = EFFECTS[verdict.effect];
  return (
    <>
      <Notice tone={tone} icon={icon}>
        <strong>
          <Text>{verdict.rule_id ? `${label}, by ${verdict.rule_id}` : label}</Text>
        </strong>
        <div className="soft">
          <Text>{verdict.reason}</Text>
        </div>
      </Notice>
      {verdict.parts.length > 1 && (
        <ul className="policy-changes" aria-label="Parts of the call">
          {verdict.parts.map((part, index) => (
            <li key={index}>
              <Badge {...EFFECTS[part.effect]}>{EFFECTS[part.effect].label}</Badge>
              <div className="grow">
                <code>
                  <Text>{part.text}</Text>
                </code>
                <div className="hint">
                  <Text>{part.rule_id ?? part.reason}</Text>
                </div>
              </div>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

/** Judges one call by the text in the editor. Nothing runs and nothing is stored. */
export function TryCall({ text }: { text: string }) {
  const [kind, setKind] = useState<Kind>("Bash");
  const [where, setWhere] = useState<"local" | "hosted">("local");
  const [value, setValue] = useState("");
  const [tool, setTool] = useState("");
  const [folder, setFolder] = useState(
    () => [...useQueue.getState().sessions.values()].find((session) => session.project)?.project ?? "",
  );
  const { label, field, example } = KINDS[kind];
  const trial = {
    text,
    tool: field ? kind : tool,
    input: field ? JSON.stringify({ [field]: value }) : value,
    cwd: where === "local" ? folder.trim() || SOME_PROJECT : null,
    hosted: where === "hosted",
  };
  return (
    <Section title="Try a call">
      <div className="inline choices">
        <Select
          label="Kind of call"
          value={kind}
          options={Object.entries(KINDS).map(([kind, { name }]) => [kind as Kind, name])}
          onChange={setKind}
        />
        <Select
          label="Kind of session"
          value={where}
          options={[
            ["local", "Locally"],
            ["hosted", "Hosted"],
          ]}
          onChange={setWhere}
        />
      </div>
      {where === "local" && (
        <TextField
          label="Project folder"
          className="mono"
          placeholder={SOME_PROJECT}
          value={folder}
          onChange={(event) => setFolder(event.target.value)}
        />
      )}
      {!field && (
        <TextField
          label="Tool"
          className="mono"
          placeholder="mcp__github__create_issue"
          value={tool}
          onChange={(event) => setTool(event.target.value)}
        />
      )}
      <TextField
        label={label}
        className="mono"
        placeholder={example}
        value={value}
        onChange={(event) => setValue(event.target.value)}
      />
      <div className="stack trial" role="status">
        {value.trim() && trial.tool ? (
          <Answer trial={trial} />
        ) : (
          <p className="hint">It is judged by the text in the editor, and never run.</p>
        )}
      </div>
    </Section>
  );
}
