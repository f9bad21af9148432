import type { Row } from "../../generated/Row";
import { useShell } from "../shell/store";

export function personOf(actor: string): string {
  return actor.replace(/^user:/, "");
}

export function requesterOf({ review }: Row): string | undefined {
  return review?.requester ? `${review.requester.member} on ${review.requester.machine}` : undefined;
}

/** Why the desk would refuse this reviewer's approval. */
export function useObstacle({ review }: Row): string | undefined {
  const status = useShell((state) => state.status);
  if (!review || !status) return undefined;
  const me = ((review.is_teams && status.team?.actor) || status.actor).toLowerCase();
  const isRequester = review.requester
    ? review.requester.member === personOf(me)
    : review.is_own && status.permitted.includes("team_join");
  if (review.is_teams && status.team?.role === "agent") return "The team's reviewers answer this call.";
  if (review.not_requester && isRequester) return "You requested this call, so others must approve it.";
  if (review.approved_by.some((actor) => actor.toLowerCase() === me)) return "You have approved it.";
  return undefined;
}
