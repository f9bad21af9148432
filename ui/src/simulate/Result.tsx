import { ArrowRight } from "lucide-react";
import { useState } from "react";

import type { CallFilter } from "../../generated/CallFilter";
import type { SimulationSummary } from "../../generated/SimulationSummary";
import { EFFECTS } from "../call/effects";
import { Button } from "../design/Button";
import { Segmented } from "../design/Form";
import { Badge, Notice } from "../design/Notice";
import { Section } from "../design/Page";
import { count, number, toolLabel } from "../text/format";
import { Text, visible } from "../text/Text";
import { Bar, BarRow, slicesOf } from "./Bars";
import { EFFECT_ORDER, FATES, percent, PROSPECTS } from "./labels";

const FIRST_TOTALS = 8;
const MOST_TOTALS = 200;
const SKIPPED_SHOWN = 20;
const GROUPINGS = [
  ["tool", "Tool"],
  ["rule", "Rule"],
  ["project", "Project"],
] as const;

export type Open = (title: string, filter: CallFilter) => void;

interface Props {
  summary: SimulationSummary;
  open: Open;
}

function Headline({ summary: { calls, prompts, prompts_before, files }, open }: Props) {
  const change = prompts - (prompts_before ?? prompts);
  return (
    <div className="sim-headline">
      <button type="button" onClick={() => open("Calls that would need you", { needs_person: true })}>
        <strong className="numeric">{number(prompts)}</strong> of {count(calls, "past call")} would need you
      </button>
      <p className="soft">
        {percent(prompts, calls)} of the calls in {count(files, "file")}.
        {change !== 0 &&
          ` That is ${number(Math.abs(change))} ${change < 0 ? "fewer" : "more"} than under the policy in force.`}
      </p>
    </div>
  );
}

function EffectChart({ summary: { calls, effects, effects_before, changed }, open }: Props) {
  return (
    <Section title="Effects">
      <div className="sim-compared">
        {changed > 0 && effects_before && (
          <>
            <span className="hint">In force</span>
            <Bar slices={slicesOf(effects_before)} whole={calls} />
            <span className="hint">Draft</span>
          </>
        )}
        <Bar slices={slicesOf(effects)} whole={calls} />
      </div>
      <div className="sim-effects">
        {EFFECT_ORDER.map((effect) => {
          const { label, tone, icon: Icon } = EFFECTS[effect];
          const change = effects[effect] - (effects_before ?? effects)[effect];
          return (
            <button
              key={effect}
              type="button"
              className="card"
              data-effect={effect}
              onClick={() => open(label, { effect })}
            >
              <span className={`inline toned tone-${tone}`}>
                <Icon aria-hidden /> {label}
              </span>
              <strong className="numeric">{number(effects[effect])}</strong>
              <span className="hint numeric">
                {percent(effects[effect], calls)}
                {change !== 0 && ` · ${change < 0 ? "−" : "+"}${number(Math.abs(change))}`}
              </span>
            </button>
          );
        })}
      </div>
    </Section>
  );
}

function Transitions({ summary: { transitions, changed, loosened }, open }: Props) {
  const all = changed > 0 && (
    <button type="button" className="link" onClick={() => open("Changed calls", { changed: true })}>
      {number(changed)} changed, {number(loosened)} loosened
    </button>
  );
  const most = Math.max(...transitions.map(({ calls }) => calls));
  return (
    <Section title="Changes from the policy in force" actions={all}>
      {changed === 0 && <p className="soft">None. Edit the policy to see what would change.</p>}
      <div className="sim-rows">
        {transitions.map(({ from, to, calls }) => (
          <BarRow
            key={from + to}
            slices={[[EFFECTS[to].tone, calls]]}
            whole={most}
            onClick={() => open(`${EFFECTS[from].label} to ${EFFECTS[to].label}`, { was: from, effect: to })}
          >
            <span className="inline">
              <Badge {...EFFECTS[from]}>{EFFECTS[from].label}</Badge>
              <ArrowRight role="img" aria-label="to" className="faint" />
              <Badge {...EFFECTS[to]}>{EFFECTS[to].label}</Badge>
            </span>
          </BarRow>
        ))}
      </div>
    </Section>
  );
}

function Totals({ summary, open }: Props) {
  const [grouping, setGrouping] = useState<"tool" | "rule" | "project">("tool");
  const [showsMore, setShowsMore] = useState(false);
  const totals = summary[`${grouping}s`];
  const label = (name: string) => ({ tool: toolLabel(name), rule: name, project: lastNames(name) })[grouping];
  return (
    <Section
      title="Totals"
      actions={<Segmented label="Totals by" value={grouping} options={GROUPINGS} onChange={setGrouping} />}
    >
      <div className="sim-rows">
        {totals.slice(0, showsMore ? MOST_TOTALS : FIRST_TOTALS).map(({ name, effects }) => (
          <BarRow
            key={name}
            title={visible(name)}
            slices={slicesOf(effects)}
            whole={totals[0]?.calls ?? 1}
            onClick={() => open(name || "No project", { [grouping]: name })}
          >
            <Text>{label(name) || "No project"}</Text>
          </BarRow>
        ))}
      </div>
      {totals.length > FIRST_TOTALS && !showsMore && (
        <button type="button" className="link" onClick={() => setShowsMore(true)}>
          Show {Math.min(totals.length, MOST_TOTALS) - FIRST_TOTALS} more
        </button>
      )}
      {summary.unused_rules.length > 0 && (
        <p className="hint sim-unused">
          Never fired: <Text>{summary.unused_rules.join(", ")}</Text>
        </p>
      )}
    </Section>
  );
}

const lastNames = (path: string) => path.split(/[\\/]/).filter(Boolean).slice(-2).join("/");

interface TallyProps<Key extends string> {
  title: string;
  counts: Partial<Record<Key, number>>;
  labels: Record<Key, string>;
  onOpen: (label: string, key: Key) => void;
}

function Tally<Key extends string>({ title, counts, labels, onOpen }: TallyProps<Key>) {
  const rows = Object.entries(counts) as [Key, number][];
  if (rows.every(([key]) => key === "unknown")) return null;
  const most = Math.max(...rows.map(([, calls]) => calls));
  return (
    <Section title={title}>
      <div className="sim-rows">
        {rows.map(([key, calls]) => (
          <BarRow
            key={key}
            slices={[["accent", calls]]}
            whole={most}
            onClick={() => onOpen(labels[key], key)}
          >
            {labels[key]}
          </BarRow>
        ))}
      </div>
    </Section>
  );
}

export function Result(props: Props) {
  const { summary, open } = props;
  const showOverruled = () =>
    open("Denied by a person, and allowed by this policy", { effect: "allow", recorded: "denied" });
  return (
    <>
      <Headline {...props} />
      {summary.denied_now_allowed > 0 && (
        <Notice tone="deny" action={<Button onClick={showOverruled}>Show</Button>}>
          This policy would allow {count(summary.denied_now_allowed, "call")} that a person denied.
        </Notice>
      )}
      <EffectChart {...props} />
      <Transitions {...props} />
      <Tally
        title="What would happen"
        counts={summary.outcomes}
        labels={PROSPECTS}
        onOpen={(label, outcome) => open(label, { outcome })}
      />
      <Totals {...props} />
      <Tally
        title="What really happened"
        counts={summary.recorded}
        labels={FATES}
        onOpen={(label, recorded) => open(label, { recorded })}
      />
      {summary.skipped_lines > 0 && (
        <details className="hint sim-skipped">
          <summary>{count(summary.skipped_lines, "unreadable line")} skipped</summary>
          {summary.skipped.slice(0, SKIPPED_SHOWN).map(({ file, line, why }, index) => (
            <p key={index}>
              <Text>{`${file}${line ? `:${line}` : ""}: ${why}`}</Text>
            </p>
          ))}
        </details>
      )}
    </>
  );
}
