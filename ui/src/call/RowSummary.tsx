import "./call.css";

import type { ReactNode } from "react";

import type { Row } from "../../generated/Row";
import { requesterOf } from "../team/review";
import { toolLabel } from "../text/format";
import { Text } from "../text/Text";
import { Ago, TimeLeft } from "../text/time";
import { STANDINGS } from "./standings";
import { ToolIcon } from "./ToolIcon";

export function StandingLabel({ row }: { row: Row }) {
  const { label, tone, icon: Icon } = STANDINGS[row.standing];
  return (
    <span className={`standing toned tone-${tone}`}>
      <Icon aria-hidden />
      {label}
    </span>
  );
}

/** A call on two lines, for any list. `where` follows the tool's name, and `lead` replaces its icon. */
export function RowSummary({ row, where, lead }: { row: Row; where?: string | null; lead?: ReactNode }) {
  return (
    <div className={row.expires_at ? "summary" : "summary settled"}>
      {lead ?? <ToolIcon tool={row.tool} />}
      <span className="truncate faint">
        <span className="tool">
          <Text>{toolLabel(row.tool)}</Text>
        </span>
        <Text>{[requesterOf(row), where].filter(Boolean).join(" · ")}</Text>
      </span>
      <span className="hint">
        {row.expires_at ? <TimeLeft until={row.expires_at} /> : <StandingLabel row={row} />}
      </span>
      <code
        className={row.expires_at && (row.review?.needed ?? 1) < 2 ? "truncate gist whole" : "truncate gist"}
      >
        <Text>{row.gist || "(no input)"}</Text>
      </code>
      {row.expires_at && row.review && row.review.needed > 1 && (
        <span className="hint">{`${row.review.approved_by.length} of ${row.review.needed}`}</span>
      )}
      {!row.expires_at && (
        <span className="hint">
          <Ago timestamp={row.at} />
        </span>
      )}
    </div>
  );
}
