import type { Effect } from "../../generated/Effect";
import type { Fate } from "../../generated/Fate";
import type { Prospect } from "../../generated/Prospect";

/** From loose to strict. */
export const EFFECT_ORDER: Effect[] = ["allow", "inherit", "ask", "deny"];

export const FATES: Record<Fate, string> = {
  unknown: "Not recorded",
  allowed: "Went ahead",
  approved: "Approved by a person",
  refused: "Refused by a rule or the platform",
  expired: "Never answered",
  denied: "Denied by a person",
};

export const PROSPECTS: Record<Prospect, string> = {
  allowed: "Allowed by the policy",
  held: "Held for a person",
  denied: "Denied by the policy",
  runs_unseen: "Runs unseen",
  not_enabled: "Not enabled",
  auto_allowed: "Run by auto",
  auto_denied: "Refused by auto",
  server_decides: "The server decides",
  runs_by_mode: "Runs unasked",
  refused_by_mode: "Refused by the mode",
  own_rules: "Left to Claude Code",
};

export function percent(part: number, whole: number): string {
  const share = (100 * part) / Math.max(whole, 1);
  return share > 0 && share < 1 ? "<1%" : `${Math.round(share)}%`;
}
