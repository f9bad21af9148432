import type { ListedCalls } from "../../generated/ListedCalls";
import type { Outcome } from "../../generated/Outcome";
import type { RememberPreview } from "../../generated/RememberPreview";
import { StandingLabel } from "../call/RowSummary";
import { Notice } from "../design/Notice";
import { useSessionNames } from "../queue/sessions";
import { count, number } from "../text/format";
import { Text } from "../text/Text";

function Calls({ calls }: { calls: ListedCalls }) {
  const nameOf = useSessionNames();
  return (
    <ul className="covered">
      {calls.first.map((row) => (
        <li key={row.id}>
          <code className="grow">
            <Text>{row.gist || row.tool}</Text>
          </code>
          {row.standing === "waiting" ? (
            <span className="hint truncate">
              <Text>{nameOf(row.session)}</Text>
            </span>
          ) : (
            <StandingLabel row={row} />
          )}
        </li>
      ))}
      {calls.count > calls.first.length && (
        <li className="hint">and {number(calls.count - calls.first.length)} more</li>
      )}
    </ul>
  );
}

interface Props {
  preview: RememberPreview;
  outcome: Outcome;
  answersOthers: boolean;
  onAnswersOthers: (answers: boolean) => void;
}

export function Consequences({ preview, outcome, answersOthers, onAnswersOthers }: Props) {
  const { decides_this_call, run_anything, waiting, past, contrary, looked_at } = preview;
  const [verb, opposite] = outcome === "allow" ? ["approve", "denied"] : ["deny", "approved"];
  return (
    <>
      {!decides_this_call && <Notice tone="deny">As it stands, it would not decide this call.</Notice>}
      {run_anything.length > 0 && (
        <Notice tone="ask">
          <strong>This lets the agent run any code.</strong>{" "}
          <code>
            <Text>{run_anything.join(", ")}</Text>
          </code>
        </Notice>
      )}
      {contrary.count > 0 && (
        <Notice tone="ask">
          <strong>
            A person once {opposite} {count(contrary.count, "call")} that this would {verb}.
          </strong>
          <Calls calls={contrary} />
        </Notice>
      )}
      {waiting.length > 0 && (
        <div data-covers="waiting">
          <label className="inline">
            <input
              type="checkbox"
              checked={answersOthers}
              onChange={(event) => onAnswersOthers(event.target.checked)}
            />
            Also {verb} {count(waiting.length, "other waiting call")}
          </label>
          <Calls calls={{ count: waiting.length, first: waiting }} />
        </div>
      )}
      {past.count > 0 ? (
        <details data-covers="past" open={past.count <= 3}>
          <summary>
            {count(past.count, "past call")}
            {looked_at > past.count && `, of the last ${number(looked_at)}`}
          </summary>
          <Calls calls={past} />
        </details>
      ) : (
        <p className="soft">
          {waiting.length > 0 ? "No" : "No other waiting call, and no"}
          {looked_at > 1 ? `ne of the last ${number(looked_at)} calls.` : " earlier call."}
        </p>
      )}
    </>
  );
}
