import { BellOff, MessageCircleQuestion } from "lucide-react";
import { useMemo, useState } from "react";

import { usePreference } from "../shell/store";
import { count, number } from "../text/format";
import { Text, visible } from "../text/Text";
import { sourceOf, useSessionNames } from "./sessions";
import { showSession, useQueue } from "./store";

const PAGE = 30;

export function SessionList({ current }: { current?: string }) {
  const sessions = useQueue((state) => state.sessions);
  const tallies = useQueue((state) => state.tallies);
  const muted = usePreference("muted_sessions");
  const nameOf = useSessionNames();
  const [most, setMost] = useState(PAGE);
  // Those that need somebody are kept first. The order is by name, so that the list holds still under the mouse.
  const shown = useMemo(() => {
    const urgency = (key: string) =>
      Number(key === current || tallies.has(key) || !!sessions.get(key)?.waiting_in_terminal);
    const kept = [...sessions].reverse().sort(([a], [b]) => urgency(b) - urgency(a));
    const named = kept.slice(0, most).map(([key, session]) => ({ key, session, name: nameOf(key) }));
    return named.sort((a, b) => (a.name.toLowerCase() + a.key < b.name.toLowerCase() + b.key ? -1 : 1));
  }, [sessions, tallies, most, nameOf, current]);

  return (
    <nav className="sessions" aria-label="Sessions">
      <h2>Sessions</h2>
      {shown.length === 0 && <p>None yet</p>}
      {shown.map(({ key, session, name }) => {
        const { icon: Icon, label } = sourceOf(session.source);
        const tally = tallies.get(key);
        return (
          <button
            key={key}
            type="button"
            className="nav-item"
            title={`${visible(name)} (${label})`}
            aria-current={key === current ? "page" : undefined}
            onClick={() => showSession(key)}
          >
            <Icon aria-hidden />
            <span className="grow truncate">
              <Text>{name}</Text>
            </span>
            {muted?.includes(key) && <BellOff role="img" aria-label="Muted" />}
            {session.waiting_in_terminal && (
              <MessageCircleQuestion role="img" aria-label="Waits in its terminal" />
            )}
            {tally && <span className="tally">{number(tally)}</span>}
          </button>
        );
      })}
      {sessions.size > most && (
        <button type="button" className="nav-item" onClick={() => setMost(most + 10 * PAGE)}>
          <span className="faint">{count(sessions.size - most, "more session")}</span>
        </button>
      )}
    </nav>
  );
}
