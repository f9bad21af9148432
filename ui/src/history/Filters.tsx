import type { Effect } from "../../generated/Effect";
import type { HistoryOverview } from "../../generated/HistoryOverview";
import type { HistoryRow } from "../../generated/HistoryRow";
import type { LogFilter } from "../../generated/LogFilter";
import { Select, TextField } from "../design/Form";
import { ownName } from "../queue/sessions";
import { usePreference } from "../shell/store";
import { toolLabel } from "../text/format";
import { visible } from "../text/Text";

const AGES = [
  ["", "Any time"],
  ["1", "Last hour"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["720", "Last 30 days"],
  ["dates", "Between dates"],
] as const;
const OUTCOMES = [
  ["", "Any outcome"],
  ["allow", "Allowed"],
  ["deny", "Denied"],
  ["ask", "Not yet answered"],
  ["inherit", "Left to the agent"],
] as const;

export interface Choices {
  text: string;
  tool: string;
  session: string;
  actor: string;
  rule: string;
  effect: Effect | "";
  /** Hours, or `dates` for `from` and `to`. */
  age: (typeof AGES)[number][0];
  chosenAt: number;
  from: string;
  to: string;
}

export const NO_CHOICES: Choices = {
  text: "",
  tool: "",
  session: "",
  actor: "",
  rule: "",
  effect: "",
  age: "",
  chosenAt: 0,
  from: "",
  to: "",
};

/** The local midnight that starts this day, or a later one. */
function midnight(date: string, daysLater: number): string | undefined {
  const moment = new Date(/^\d{4}-\d\d-\d\d$/.test(date) ? `${date}T00:00` : NaN);
  return Number.isNaN(moment.setDate(moment.getDate() + daysLater)) ? undefined : moment.toISOString();
}

export function filterOf({
  text,
  tool,
  session,
  actor,
  rule,
  effect,
  age,
  chosenAt,
  from,
  to,
}: Choices): LogFilter {
  const time =
    age === "dates"
      ? { since: midnight(from, 0), until: midnight(to, 1) }
      : age && { since: new Date(chosenAt - Number(age) * 3_600_000).toISOString() };
  const all = { text: text.trim(), tool, session_id: session, actor, rule_id: rule, effect, ...time };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

interface Props {
  choices: Choices;
  overview?: HistoryOverview;
  /** What they hold is on offer too, which reaches tools and rules from longer ago. */
  rows: HistoryRow[];
  onChange: (change: Partial<Choices>) => void;
}

export function Filters({ choices, overview, rows, onChange }: Props) {
  const givenNames = usePreference("session_names");
  const sessions = new Map(
    [...(overview?.sessions ?? []), ...rows.map(({ session }) => session)].map((it) => [it.id, it]),
  );
  const sessionName = (id: string) => {
    const session = sessions.get(id);
    return session ? (givenNames?.[`${session.source}:${id}`] ?? ownName(session)) : id;
  };
  const { tools = [], rules = [], actors = [] } = overview?.trends ?? {};
  const lists = [
    ["tool", "Tool", "Any tool", [...tools, ...rows.map(({ row }) => row.tool)].sort(), toolLabel],
    ["session", "Session", "Any session", [...sessions.keys()], sessionName],
    [
      "actor",
      "Decided by",
      "Decided by anyone",
      [...actors, ...rows.map(({ actor }) => actor)].sort(),
      String,
    ],
    ["rule", "Rule", "Any rule", [...rules, ...rows.map(({ row }) => row.rule_id)].sort(), String],
  ] as const;
  const date = (key: "from" | "to", label: string) => (
    <TextField
      label={label}
      placeholder="YYYY-MM-DD"
      value={choices[key]}
      hint={choices[key] && !midnight(choices[key], 0) && "Not a date yet"}
      onChange={(event) => onChange({ [key]: event.target.value })}
    />
  );
  return (
    <div className="filters history-filters">
      {lists.map(([key, label, any, values, nameOf]) => (
        <Select
          key={key}
          label={label}
          value={choices[key]}
          options={[
            ["", any],
            ...[...new Set([...values, choices[key]])].flatMap((value) =>
              value ? [[value, visible(nameOf(value))] as const] : [],
            ),
          ]}
          onChange={(value) => onChange({ [key]: value })}
        />
      ))}
      <Select
        label="Outcome"
        value={choices.effect}
        options={OUTCOMES}
        onChange={(effect) => onChange({ effect })}
      />
      <Select
        label="Time"
        value={choices.age}
        options={AGES}
        onChange={(age) => onChange({ age, chosenAt: Date.now() })}
      />
      {choices.age === "dates" && (
        <>
          {date("from", "From")}
          {date("to", "To")}
        </>
      )}
    </div>
  );
}
