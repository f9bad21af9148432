import { Ban, Check, CircleDashed, Hand, type LucideIcon, TimerOff, Undo2, X } from "lucide-react";

import type { Standing } from "../../generated/Standing";
import type { Tone } from "../design/Notice";

export const STANDINGS: Record<Standing, { label: string; tone: Tone; icon: LucideIcon }> = {
  waiting: { label: "Waiting", tone: "ask", icon: Hand },
  approved: { label: "Approved", tone: "allow", icon: Check },
  denied: { label: "Denied", tone: "deny", icon: X },
  expired: { label: "Expired", tone: "neutral", icon: TimerOff },
  withdrawn: { label: "Withdrawn", tone: "neutral", icon: Undo2 },
  policy_allowed: { label: "Allowed by rule", tone: "allow", icon: Check },
  policy_denied: { label: "Denied by policy", tone: "deny", icon: Ban },
  platform_allowed: { label: "Allowed by platform", tone: "allow", icon: Check },
  platform_denied: { label: "Denied by platform", tone: "deny", icon: Ban },
  passed: { label: "Left to the agent", tone: "neutral", icon: CircleDashed },
};
