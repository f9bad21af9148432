import { Lightbulb, Plus } from "lucide-react";
import { useState } from "react";

import type { SimulatedDraft } from "../../generated/SimulatedDraft";
import type { Suggestion } from "../../generated/Suggestion";
import { Button } from "../design/Button";
import { Empty } from "../design/Page";
import { toast, toastError } from "../design/toast";
import { count, number } from "../text/format";
import { Text } from "../text/Text";
import { request } from "../transport";
import { useLatest } from "../useLatest";

export function Suggestions({
  draft,
  onChange,
}: {
  draft: SimulatedDraft;
  onChange: (text: string) => void;
}) {
  const { good, error, stale } = useLatest("suggestions", { ...draft, mode: null });
  const [isAdding, setAdding] = useState(false);
  if (!good) return <p className="soft">{error ? <Text>{error}</Text> : "Looking for rules…"}</p>;
  const { rules, prompts, saved } = good.reply;
  if (rules.length === 0) {
    return (
      <Empty icon={Lightbulb} title="Nothing to suggest">
        No safe rule would save two prompts or more.
      </Empty>
    );
  }

  const isInert = stale || isAdding || !!error;
  async function accept({ rule, title }: Suggestion) {
    setAdding(true);
    try {
      onChange(await request("accept_suggestion", { text: draft.text, rule }));
      toast(`${title} is in the draft. It holds once you save.`);
    } catch (error) {
      toastError(error);
    }
    setAdding(false);
  }
  return (
    <>
      <div className="sim-headline">
        <p>
          <strong className="numeric">{number(saved)}</strong> of {count(prompts, "prompt")} would go with{" "}
          {count(rules.length, "rule")}
        </p>
        <p className="soft">
          None deletes, publishes or covers a call that a person denied. Tests and builds run your project's
          code.
        </p>
      </div>
      <ul className="card" aria-label="Suggestions">
        {rules.map((suggestion) => {
          const { title, reach, rule, saves, saves_alone, examples } = suggestion;
          return (
            <li key={rule.id} className="card-row sim-suggestion">
              <div className="grow">
                <code className="title">
                  <Text>{title}</Text>
                </code>{" "}
                <span className="soft">
                  saves {count(saves, "prompt")}
                  {saves_alone < saves && `, ${number(saves_alone)} by itself`}
                </span>
                <details>
                  <summary className="hint">
                    <Text>{reach}</Text>
                  </summary>
                  <pre className="sim-code">
                    <Text>{JSON.stringify(rule, null, 2)}</Text>
                  </pre>
                </details>
                {examples.map((example) => (
                  <code key={example} className="truncate faint">
                    <Text>{example}</Text>
                  </code>
                ))}
              </div>
              <Button
                icon={Plus}
                aria-label={`Accept ${title}`}
                aria-disabled={isInert}
                // The next rule moves under the pointer, so a double click must count once.
                onClick={(event) => !isInert && event.detail < 2 && void accept(suggestion)}
              >
                Accept
              </Button>
            </li>
          );
        })}
      </ul>
    </>
  );
}
