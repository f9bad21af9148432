import { Eye, Users } from "lucide-react";
import { useEffect, useState } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import { Notice } from "../design/Notice";
import { useShell } from "../shell/store";
import { Text } from "../text/Text";
import { request } from "../transport";
import { personOf, useObstacle } from "./review";

const FIRST_LOOK_MS = 300;
const LOOK_AGAIN_MS = 3000;

/** Tells the shared desk that this call is open here, and returns who else has it open. */
function useOtherViewers(approval_id: string | null): string[] {
  const [others, setOthers] = useState<string[]>([]);
  useEffect(() => {
    if (approval_id === null) return;
    let isWanted = true;
    let timer = setTimeout(() => void look(), FIRST_LOOK_MS);
    async function look() {
      const seen = document.hidden
        ? []
        : await request("team_viewing", { approval_id: approval_id! }).catch(() => []);
      if (!isWanted) return;
      setOthers(seen);
      timer = setTimeout(() => void look(), LOOK_AGAIN_MS);
    }
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [approval_id]);
  return approval_id === null ? [] : others;
}

/** It stands in the line of places, so that a colleague's arrival moves nothing that is being read. */
export function OtherViewers({ call: { row, approval_id } }: { call: CallDetail }) {
  const team = useShell((state) => state.status?.team);
  const isShared = team && team.role !== "agent" && (!team.is_joined || row.review?.is_teams);
  const others = useOtherViewers(isShared && row.standing === "waiting" ? approval_id : null);
  if (others.length === 0) return null;
  return (
    <li title="Who else has this call open">
      <Eye aria-hidden />
      <span className="truncate">
        <Text>{`Also open: ${others.map(personOf).join(", ")}`}</Text>
      </span>
    </li>
  );
}

/** How many must approve, who has, and why this reviewer cannot. */
export function Quorum({ call: { row, session } }: { call: CallDetail }) {
  const obstacle = useObstacle(row);
  const { review } = row;
  const isWaiting = row.standing === "waiting";
  if (!review || (review.needed < 2 && !(isWaiting && (review.not_requester || obstacle)))) return null;
  const { needed, approved_by, not_requester, requester, is_own } = review;
  const hasRequester = requester || is_own || session.source !== "managed";
  const sentences = [
    approved_by.length > 0 && `Approved by ${approved_by.map(personOf).join(", ")}.`,
    isWaiting && obstacle,
    isWaiting && not_requester && !obstacle && hasRequester && "Its requester may not approve it.",
    isWaiting && not_requester && !hasRequester && "A hosted call has no requester, so any reviewer counts.",
  ];
  return (
    <Notice icon={Users}>
      {needed > 1 && <strong>{`${approved_by.length} of ${needed} approvals. `}</strong>}
      <Text>{sentences.filter(Boolean).join(" ")}</Text>
    </Notice>
  );
}
