import { Bot, Cloud, type LucideIcon, SquareTerminal } from "lucide-react";
import { useCallback } from "react";

import type { Session } from "../../generated/Session";
import { usePreference } from "../shell/store";
import { baseName } from "../text/format";
import { useQueue } from "./store";

const SOURCES: Record<string, { label: string; icon: LucideIcon }> = {
  "claude-code": { label: "Claude Code", icon: SquareTerminal },
  managed: { label: "Hosted session", icon: Cloud },
  ask: { label: "sayso ask", icon: Bot },
  mcp: { label: "MCP client", icon: Bot },
  codex: { label: "Codex", icon: SquareTerminal },
  gemini: { label: "Gemini CLI", icon: SquareTerminal },
};

export function sourceOf(source: string): { label: string; icon: LucideIcon } {
  return SOURCES[source] ?? { label: source, icon: Bot };
}

/** Sessions in one folder would all bear its name, so the end of the id tells them apart. */
export function ownName({ source, title, agent, project, id }: Session): string {
  const folder = project && baseName(project);
  const place = source === "managed" ? (agent ?? folder) : (folder ?? agent);
  return title ?? (place ? `${place} · ${id.length > 12 ? id.slice(-4) : id}` : id);
}

/** Returns a function from a session's key to the name that the reviewer gave it, else its own. */
export function useSessionNames(): (key: string) => string {
  const given = usePreference("session_names");
  const sessions = useQueue((state) => state.sessions);
  return useCallback(
    (key) => {
      const session = sessions.get(key);
      return given?.[key] ?? (session ? ownName(session) : key.slice(key.indexOf(":") + 1));
    },
    [given, sessions],
  );
}
