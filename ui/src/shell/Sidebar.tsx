import { Command, Keyboard } from "lucide-react";
import { useEffect, useRef } from "react";

import { Keys } from "../design/Keys";
import { SessionList } from "../queue/SessionList";
import { showSession, useQueue } from "../queue/store";
import type { Screen } from "../screens";
import { number } from "../text/format";
import { Logo } from "./Logo";
import { goTo, useShell } from "./store";

interface Props {
  screens: Screen[];
  current: Screen;
  onOpen: (overlay: "palette" | "keys") => void;
}

const close = () => useShell.setState({ sidebarOpen: false });

/** While the sidebar lies over the screen it has the keyboard, and Escape hands that back. */
function useOverlay() {
  const isOpen = useShell((state) => state.sidebarOpen);
  const sidebar = useRef<HTMLElement>(null);
  useEffect(() => {
    if (!isOpen) return;
    const opener = document.activeElement;
    sidebar.current?.querySelector<HTMLElement>("[aria-current]")?.focus();
    const listening = new AbortController();
    addEventListener("keydown", ({ key }) => key === "Escape" && close(), { signal: listening.signal });
    addEventListener("resize", close, { signal: listening.signal });
    return () => {
      listening.abort();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, [isOpen]);
  return sidebar;
}

export function Sidebar({ screens, current, onOpen }: Props) {
  const sidebar = useOverlay();
  const open = (overlay: "palette" | "keys") => () => {
    close();
    onOpen(overlay);
  };
  const waiting = useQueue((state) => state.waiting.length);
  const session = useQueue((state) => state.session);
  const inSession = current.id === "queue" && session !== undefined;
  return (
    <aside ref={sidebar} className="sidebar">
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
        <button type="button" className="nav-item" onClick={open("palette")}>
          <Command aria-hidden />
          <span className="grow">Commands</span>
          <Keys keys="Ctrl+K" decorative />
        </button>
        <button type="button" className="nav-item" onClick={open("keys")}>
          <Keyboard aria-hidden />
          <span className="grow">Keys</span>
          <Keys keys="?" decorative />
        </button>
      </div>
    </aside>
  );
}
