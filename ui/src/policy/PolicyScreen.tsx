import "./policy.css";

import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-react";
import { useRef, useState } from "react";

import type { PolicyProblem } from "../../generated/PolicyProblem";
import { Button } from "../design/Button";
import { FailedPane, FailureNotice } from "../design/Failure";
import { Badge, Notice } from "../design/Notice";
import { CardRow, Page, Section } from "../design/Page";
import { toast, toastError } from "../design/toast";
import { useCommands } from "../keys/commands";
import { Text } from "../text/Text";
import { Ago } from "../text/time";
import { request } from "../transport";
import { useReply } from "../useReply";
import { merged, useDraft } from "./draft";
import { type EditorHandle, PolicyEditor } from "./PolicyEditor";
import { SaveDialog } from "./SaveDialog";
import { TryCall } from "./TryCall";

const FIRST_VERSIONS = 5;

function Problems({ problems, onOpen }: { problems?: PolicyProblem[]; onOpen: (at: PolicyProblem) => void }) {
  return (
    <Section title="Problems">
      {problems?.length === 0 && (
        <p className="inline soft">
          <CircleCheck aria-hidden className="toned tone-allow" /> None found.
        </p>
      )}
      <ul className="problems">
        {problems?.map((problem, index) => (
          <li key={index}>
            <button type="button" onClick={() => onOpen(problem)}>
              {problem.is_fatal ? (
                <CircleAlert role="img" aria-label="Error" className="toned tone-deny" />
              ) : (
                <TriangleAlert role="img" aria-label="Warning" className="toned tone-ask" />
              )}
              <span className="grow">
                <span className="faint">Line {problem.line}: </span>
                <Text>{problem.message}</Text>
              </span>
            </button>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Versions({ current, onRestore }: { current: string; onRestore: (text: string) => void }) {
  const { reply: versions = [], error } = useReply("policy_versions", {}, { live: true });
  const [showsAll, setShowsAll] = useState(false);
  if (versions.length === 0) return <FailureNotice why={error} />;
  const more = versions.length > FIRST_VERSIONS && !showsAll && (
    <button type="button" className="link" onClick={() => setShowsAll(true)}>
      Show all {versions.length}
    </button>
  );
  return (
    <Section title="Versions" actions={more}>
      <div className="card versions">
        {versions
          .slice(0, showsAll ? undefined : FIRST_VERSIONS)
          .map(({ id, version, first_used, revision }) => (
            <CardRow key={id} title={`Version ${version}`} hint={<Ago timestamp={first_used} />}>
              {revision === current ? (
                <Badge tone="accent">In force</Badge>
              ) : (
                <Button
                  aria-label={`Restore version ${version}`}
                  onClick={() => void request("policy_version_text", { id }).then(onRestore, toastError)}
                >
                  Restore
                </Button>
              )}
            </CardRow>
          ))}
      </div>
    </Section>
  );
}

export default function PolicyScreen() {
  const { base, text, error, isChanged, outside, setText, startFrom, reload } = useDraft();
  const [problems, setProblems] = useState<PolicyProblem[]>();
  const [saving, setSaving] = useState<string>();
  const editor = useRef<EditorHandle>(null);
  const cannotSave = !isChanged || !!outside;
  const review = () => setSaving(text);
  const discard = () => {
    if (base) startFrom(outside ?? base);
    toast("Discarded. Ctrl+Z in the editor brings your text back.");
  };
  useCommands([
    {
      title: "Review and save the policy…",
      group: "Policy",
      keys: ["Ctrl+S"],
      disabled: cannotSave,
      run: review,
    },
    { title: "Discard the changes", group: "Policy", disabled: !isChanged, run: discard },
  ]);
  if (!base) {
    return (
      <Page title="Policy" fill>
        {error && <FailedPane title="The policy cannot be read" why={error} />}
      </Page>
    );
  }

  const together = outside && merged(base.text, text, outside.text);
  const actions = (
    <>
      {isChanged && <span className="hint wide-only">Not saved</span>}
      {isChanged && (
        <Button variant="quiet" onClick={discard}>
          Discard
        </Button>
      )}
      <Button
        variant={cannotSave ? "plain" : "primary"}
        shortcut="Ctrl+S"
        disabled={cannotSave}
        onClick={review}
      >
        Review and save
      </Button>
    </>
  );
  return (
    <Page title="Policy" actions={actions} fill>
      {outside && (
        <div className="changed-outside" role="alert">
          <Notice
            tone="ask"
            action={
              <Button onClick={() => startFrom(outside, together ?? text)}>
                {together ? "Merge" : "Keep my text"}
              </Button>
            }
          >
            <strong>policy.json was changed outside this editor.</strong>{" "}
            {together
              ? "Merge your changes into it, or discard them."
              : "Your changes touch the same lines. Discard them, or keep your text and see what it would undo before you save."}
          </Notice>
        </div>
      )}
      <div className="policy-panes">
        <PolicyEditor ref={editor} text={text} onChange={setText} onProblems={setProblems} />
        <aside aria-label="Checks and versions">
          <Problems problems={problems} onOpen={({ from, to }) => editor.current?.select(from, to)} />
          <TryCall text={text} />
          <Versions current={(outside ?? base).revision} onRestore={setSaving} />
        </aside>
      </div>
      {saving !== undefined && (
        <SaveDialog
          text={saving}
          replaces={(saving === text ? base : (outside ?? base)).revision}
          onSaved={(saved) => startFrom(saved)}
          onClose={() => {
            setSaving(undefined);
            reload();
          }}
        />
      )}
    </Page>
  );
}
