import { Ban, Check, CircleDashed, Hand, type LucideIcon } from "lucide-react";

import type { Effect } from "../../generated/Effect";
import type { Tone } from "../design/Notice";

export const EFFECTS: Record<Effect, { label: string; tone: Tone; icon: LucideIcon }> = {
  allow: { label: "Allow", tone: "allow", icon: Check },
  inherit: { label: "No rule", tone: "neutral", icon: CircleDashed },
  ask: { label: "Ask", tone: "ask", icon: Hand },
  deny: { label: "Deny", tone: "deny", icon: Ban },
};
