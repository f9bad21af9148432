import { PanelLeft } from "lucide-react";

import { IconButton } from "../design/Button";
import { useShell } from "./store";

/** Opens the sidebar where the window is too narrow to show it all the time. */
export function MenuButton() {
  return (
    <IconButton
      icon={PanelLeft}
      label="Screens and sessions"
      className="menu-button"
      onClick={() => useShell.setState({ sidebarOpen: true })}
    />
  );
}
