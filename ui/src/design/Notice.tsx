import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

export type Tone = "neutral" | "accent" | "allow" | "ask" | "deny";

export const TONE_ICONS: Record<Tone, LucideIcon> = {
  neutral: Info,
  accent: Info,
  allow: CircleCheck,
  ask: TriangleAlert,
  deny: CircleAlert,
};

interface Props {
  tone?: Tone;
  icon?: LucideIcon;
  children: ReactNode;
}

export function Notice({ tone = "neutral", icon, action, children }: Props & { action?: ReactNode }) {
  const Icon = icon ?? TONE_ICONS[tone];
  return (
    <div className={`notice tone-${tone}`}>
      <Icon aria-hidden />
      <div className="grow">{children}</div>
      {action}
    </div>
  );
}

export function Badge({ tone = "neutral", icon: Icon, children }: Props) {
  return (
    <span className={`badge tone-${tone}`}>
      {Icon && <Icon aria-hidden />}
      {children}
    </span>
  );
}
