import "./simulate.css";

import { useState } from "react";

import type { SimulatedDraft } from "../../generated/SimulatedDraft";
import { Button } from "../design/Button";
import { FailedPane } from "../design/Failure";
import { Segmented } from "../design/Form";
import { Notice } from "../design/Notice";
import { Page } from "../design/Page";
import { useCommands } from "../keys/commands";
import { useDraft } from "../policy/draft";
import { PolicyEditor } from "../policy/PolicyEditor";
import { SaveDialog } from "../policy/SaveDialog";
import { goTo } from "../shell/store";
import { Text } from "../text/Text";
import { useLatest } from "../useLatest";
import { Calls, type Listing } from "./Calls";
import { Result } from "./Result";
import { Suggestions } from "./Suggestions";
import { Toolbar, useChoices } from "./Toolbar";
import { useHistory } from "./useHistory";

const VIEWS = [
  ["result", "Result"],
  ["suggestions", "Suggestions"],
] as const;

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
  const { source, mode, view } = useChoices();
  const { history, error, progress } = useHistory(source);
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
            <FailedPane title="Nothing to replay" why={failure} />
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
