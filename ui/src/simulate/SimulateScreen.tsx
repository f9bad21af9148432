import "./simulate.css";

import { RotateCw, SearchX } from "lucide-react";
import { useState } from "react";
import { create } from "zustand";

import type { HistoryChoice } from "../../generated/HistoryChoice";
import type { SimulatedDraft } from "../../generated/SimulatedDraft";
import { Button, IconButton } from "../design/Button";
import { Segmented, Select } from "../design/Form";
import { Notice } from "../design/Notice";
import { Empty, Page } from "../design/Page";
import { useCommands } from "../keys/commands";
import { useDraft } from "../policy/draft";
import { PolicyEditor } from "../policy/PolicyEditor";
import { SaveDialog } from "../policy/SaveDialog";
import { goTo } from "../shell/store";
import { Text } from "../text/Text";
import { Calls, type Listing } from "./Calls";
import { Result } from "./Result";
import { Suggestions } from "./Suggestions";
import { useHistory } from "./useHistory";
import { useLatest } from "./useLatest";

const HISTORIES = [
  ["everything", "Transcripts and log"],
  ["transcripts", "Claude Code's transcripts"],
  ["log", "Sayso's log"],
  ["path", "A file or folder…"],
] as const;
const MODES = [
  ["", "Policy alone"],
  ...["default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"].map(
    (mode) => [mode, `In ${mode} mode`] as const,
  ),
] as const;
const VIEWS = [
  ["result", "Result"],
  ["suggestions", "Suggestions"],
] as const;

interface Choices {
  choice: HistoryChoice;
  mode: string;
  view: (typeof VIEWS)[number][0];
}

/** They outlive the screen, as the draft does. */
const useChoices = create<Choices>(() => ({ choice: { kind: "everything" }, mode: "", view: "result" }));

function Toolbar() {
  const { choice, mode } = useChoices();
  const [kind, setKind] = useState(choice.kind);
  const [path, setPath] = useState(choice.kind === "path" ? choice.path : "");
  const read = (kind: HistoryChoice["kind"]) => {
    setKind(kind);
    if (kind !== "path" || path.trim())
      useChoices.setState({ choice: kind === "path" ? { kind, path } : { kind } });
  };
  return (
    <form
      className="sim-toolbar"
      onSubmit={(event) => {
        event.preventDefault();
        read(kind);
      }}
    >
      <Select label="History" value={kind} options={HISTORIES} onChange={read} />
      {kind === "path" && (
        <input
          className="input grow"
          aria-label="Path"
          placeholder="~/sessions, then Enter"
          spellCheck={false}
          value={path}
          onChange={(event) => setPath(event.target.value)}
        />
      )}
      <IconButton type="submit" icon={RotateCw} label="Read the history again" />
      <Select
        label="Permission mode"
        value={mode}
        options={MODES}
        onChange={(mode) => useChoices.setState({ mode })}
      />
    </form>
  );
}

function Outcome({ draft, revision }: { draft: SimulatedDraft; revision: string }) {
  const { good, error, stale } = useLatest("simulate", draft, revision);
  const [listing, setListing] = useState<Listing>();
  return (
    <>
      <div className="sim-result" aria-busy={stale}>
        {good && (
          <Result
            summary={good.reply}
            open={(title, filter) => setListing({ title, filter, draft: good.args })}
          />
        )}
      </div>
      <div className="sim-outdated" role="status">
        {error && (
          <Notice tone="ask">
            {good && "The figures are those of the last text that loaded. "}
            <Text>{error}</Text>
          </Notice>
        )}
      </div>
      {listing && <Calls {...listing} onClose={() => setListing(undefined)} />}
    </>
  );
}

export default function SimulateScreen() {
  const { choice, mode, view } = useChoices();
  const { history, error, progress } = useHistory(choice);
  const { base, text, error: unreadable, isChanged, outside, setText, startFrom, reload } = useDraft();
  const [isSaving, setSaving] = useState(false);
  const review = () => (outside ? goTo("policy") : setSaving(true));
  useCommands([
    {
      title: "Review and save the policy…",
      group: "Simulate",
      keys: ["Ctrl+S"],
      disabled: !isChanged,
      run: review,
    },
  ]);
  const draft = base && history !== undefined ? { history, text, mode: mode || null } : undefined;
  const failure = error ?? unreadable;
  const actions = base && isChanged && (
    <>
      <Button variant="quiet" onClick={() => startFrom(outside ?? base)}>
        Discard
      </Button>
      <Button variant="primary" shortcut="Ctrl+S" onClick={review}>
        Review and save
      </Button>
    </>
  );
  return (
    <Page title="Simulate" actions={actions} fill>
      <Toolbar />
      <div className="sim-panes">
        {base && <PolicyEditor text={text} onChange={setText} />}
        <section className="sim-side" aria-label="Simulation" key={history}>
          {failure ? (
            <Empty icon={SearchX} title="Nothing to replay">
              <span role="alert">
                <Text>{failure.charAt(0).toUpperCase() + failure.slice(1)}</Text>
              </span>
            </Empty>
          ) : base && draft ? (
            <>
              <Segmented
                label="View"
                value={view}
                options={VIEWS}
                onChange={(view) => useChoices.setState({ view })}
              />
              {view === "result" ? (
                <Outcome draft={draft} revision={(outside ?? base).revision} />
              ) : (
                <Suggestions draft={draft} onChange={setText} />
              )}
            </>
          ) : (
            progress && (
              <label className="empty">
                Reading history…
                <progress value={progress[0]} max={progress[1] || 1} />
              </label>
            )
          )}
        </section>
      </div>
      {base && isSaving && (
        <SaveDialog
          text={text}
          replaces={base.revision}
          onSaved={startFrom}
          onClose={() => {
            setSaving(false);
            reload();
          }}
        />
      )}
    </Page>
  );
}
