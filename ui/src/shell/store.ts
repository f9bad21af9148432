import { create } from "zustand";

import type { Overview } from "../../generated/Overview";
import type { Preferences } from "../../generated/Preferences";
import { messageOf, toastError } from "../design/toast";
import { type Operation, request } from "../transport";
import { coalesced } from "../useReply";

interface ShellState {
  status?: Overview;
  /** Why the desk cannot be reached. */
  failure?: string;
  screen: string;
  sidebarOpen: boolean;
}

export const useShell = create<ShellState>(() => ({ screen: "queue", sidebarOpen: false }));

export function goTo(screen: string): void {
  useShell.setState({ screen, sidebarOpen: false });
}

export const refreshStatus = coalesced(async () => {
  try {
    useShell.setState({ status: await request("status", {}), failure: undefined });
    applyTheme();
  } catch (error) {
    useShell.setState({ failure: messageOf(error) });
  }
});

export function usePermitted(operation: Operation): boolean {
  return useShell((state) => state.status?.permitted.includes(operation) ?? false);
}

export function usePreference<Key extends keyof Preferences>(key: Key): Preferences[Key] | undefined {
  return useShell((state) => state.status?.preferences[key]);
}

let saving = Promise.resolve();

/** Changes are saved one after another, each on top of the last. */
export function changePreferences(change: (present: Preferences) => Partial<Preferences>): Promise<void> {
  return (saving = saving.then(async () => {
    const present = useShell.getState().status?.preferences;
    if (present) await request("set_preferences", { ...present, ...change(present) }).catch(toastError);
    await refreshStatus();
  }));
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", applyTheme);

export function applyTheme(): void {
  const chosen = useShell.getState().status?.preferences.theme ?? "system";
  document.documentElement.dataset.theme =
    chosen === "system" ? (systemIsDark.matches ? "dark" : "light") : chosen;
}
