import { Command, Keyboard } from "lucide-react";

import { Keys } from "../design/Keys";
import { SessionList } from "../queue/SessionList";
import { showSession, useQueue } from "../queue/store";
import type { Screen } from "../screens";
import { number } from "../text/format";
import { Logo } from "./Logo";
import { goTo } from "./store";

interface Props {
  screens: Screen[];
  current: Screen;
  onOpen: (overlay: "palette" | "keys") => void;
}

export function Sidebar({ screens, current, onOpen }: Props) {
  const waiting = useQueue((state) => state.waiting.length);
  const session = useQueue((state) => state.session);
  const inSession = current.id === "queue" && session !== undefined;
  return (
    <aside className="sidebar">
      <div className="brand">
        <Logo size={18} />
        Sayso
      </div>
      <nav aria-label="Screens">
        {screens.map(({ id, title, icon: Icon }) => (
          <button
            key={id}
            type="button"
            className="nav-item"
            aria-current={id === current.id && !inSession ? "page" : undefined}
            onClick={() => (id === "queue" ? showSession(undefined) : goTo(id))}
          >
            <Icon aria-hidden />
            <span className="grow truncate">{title}</span>
            {id === "queue" && waiting > 0 && <span className="tally strong">{number(waiting)}</span>}
          </button>
        ))}
      </nav>
      <SessionList current={inSession ? session : undefined} />
      <div className="wide-only">
        <button type="button" className="nav-item" onClick={() => onOpen("palette")}>
          <Command aria-hidden />
          <span className="grow">Commands</span>
          <Keys keys="Ctrl+K" decorative />
        </button>
        <button type="button" className="nav-item" onClick={() => onOpen("keys")}>
          <Keyboard aria-hidden />
          <span className="grow">Keys</span>
          <Keys keys="?" decorative />
        </button>
      </div>
    </aside>
  );
}
