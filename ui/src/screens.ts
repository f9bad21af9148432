import { History, Inbox, KeyRound, type LucideIcon, Rewind, ScrollText, Settings, Users } from "lucide-react";
import { type ComponentType, lazy } from "react";

import { QueueScreen } from "./queue/QueueScreen";
import type { Operation } from "./transport";

export interface Screen {
  id: string;
  title: string;
  icon: LucideIcon;
  /** The screen is offered only to a reviewer who may ask for this. */
  needs: Operation;
  component: ComponentType;
}

/** In the sidebar's order, which also gives each its key, from Ctrl+1. All but the first load when opened. */
export const SCREENS: Screen[] = [
  { id: "queue", title: "Queue", icon: Inbox, needs: "queue", component: QueueScreen },
  {
    id: "history",
    title: "History",
    icon: History,
    needs: "history",
    component: lazy(() => import("./history/HistoryScreen")),
  },
  {
    id: "policy",
    title: "Policy",
    icon: ScrollText,
    needs: "policy_save",
    component: lazy(() => import("./policy/PolicyScreen")),
  },
  {
    id: "simulate",
    title: "Simulate",
    icon: Rewind,
    needs: "simulate",
    component: lazy(() => import("./simulate/SimulateScreen")),
  },
  {
    id: "grants",
    title: "Grants",
    icon: KeyRound,
    needs: "grants",
    component: lazy(() => import("./remember/GrantsScreen")),
  },
  {
    id: "team",
    title: "Team",
    icon: Users,
    needs: "team_members",
    component: lazy(() => import("./team/TeamScreen")),
  },
  {
    id: "settings",
    title: "Settings",
    icon: Settings,
    needs: "set_preferences",
    component: lazy(() => import("./settings/SettingsScreen")),
  },
];
