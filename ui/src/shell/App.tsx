import "./shell.css";

import { Component, lazy, type ReactNode, Suspense, useDeferredValue, useState } from "react";

import { Button } from "../design/Button";
import { FailedPane } from "../design/Failure";
import { messageOf, Toasts } from "../design/toast";
import { useCommands } from "../keys/commands";
import { SCREENS } from "../screens";
import { Banners } from "./Banners";
import { Sidebar } from "./Sidebar";
import { changePreferences, goTo, usePermitted, useShell } from "./store";

const Palette = lazy(() => import("../keys/Palette"));
const KeyHelp = lazy(() => import("../keys/KeyHelp"));

function Failure({ title, why }: { title: string; why: string }) {
  return (
    <FailedPane title={title} why={why}>
      <Button onClick={() => location.reload()}>Try again</Button>
    </FailedPane>
  );
}

class Guarded extends Component<{ children: ReactNode }, { why?: string }> {
  state: { why?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { why: messageOf(error) };
  }

  render() {
    const { why } = this.state;
    return why === undefined ? this.props.children : <Failure title="This screen failed" why={why} />;
  }
}

export function App() {
  const { status, failure, screen: wantedScreen, sidebarOpen } = useShell();
  const [wantedOverlay, setOverlay] = useState<"palette" | "keys">();
  // Deferred, what loads lazily shows as soon as it is there. React holds anything else back for 300 ms.
  const screen = useDeferredValue(wantedScreen);
  const overlay = useDeferredValue(wantedOverlay) && wantedOverlay;
  const screens = SCREENS.filter(({ needs }) => status?.permitted.includes(needs));
  const current = screens.find(({ id }) => id === screen) ?? screens[0];
  const mayChangeTheme = usePermitted("set_preferences");

  useCommands([
    ...screens.map(({ id, title }, index) => ({
      title: `Go to ${title}`,
      group: "Screens",
      keys: [`Ctrl+${index + 1}`],
      run: () => goTo(id),
    })),
    {
      title: "List commands",
      group: "Help",
      keys: ["Ctrl+K"],
      keyOnly: true,
      run: () => setOverlay("palette"),
    },
    { title: "List keys", group: "Help", keys: ["?"], run: () => setOverlay("keys") },
    ...(["light", "dark", "system"] as const).map((theme) => ({
      title: `Use the ${theme} theme`,
      group: "Appearance",
      disabled: !mayChangeTheme || theme === status?.preferences.theme,
      run: () => void changePreferences(() => ({ theme })),
    })),
  ]);

  if (!status || !current) {
    return (
      <main className="app" data-ready>
        <Failure title="Sayso cannot open its desk" why={failure ?? "You may not see any screen."} />
      </main>
    );
  }
  return (
    <div className={sidebarOpen ? "app sidebar-open" : "app"} data-ready>
      <Sidebar screens={screens} current={current} onOpen={setOverlay} />
      <div className="scrim" onClick={() => useShell.setState({ sidebarOpen: false })} />
      <main className="stage" inert={sidebarOpen}>
        <Banners status={status} />
        <Suspense>
          <Guarded key={`${current.id} ${status.sample}`}>
            <current.component />
          </Guarded>
        </Suspense>
      </main>
      <Suspense>
        {overlay === "palette" && <Palette onClose={() => setOverlay(undefined)} />}
        {overlay === "keys" && <KeyHelp onClose={() => setOverlay(undefined)} />}
      </Suspense>
      <Toasts />
    </div>
  );
}
