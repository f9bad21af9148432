import "./design/tokens.css";
import "./design/base.css";
import "./design/controls.css";
import "./design/layout.css";

import { createRoot } from "react-dom/client";

import { handleKey } from "./keys/commands";
import { noteFocus } from "./keys/typing";
import { refreshQueue, selectOldestUnlessBusy, showCall } from "./queue/store";
import { App } from "./shell/App";
import { applyTheme, refreshStatus, useShell } from "./shell/store";
import { connect, onEvent } from "./transport";

async function start(root: HTMLElement): Promise<void> {
  applyTheme();
  addEventListener("keydown", handleKey);
  addEventListener("focus", noteFocus);
  onEvent((event) => {
    if (event.kind === "show") return void showCall(event.call);
    if (event.kind === "changed") void refreshQueue();
    const { status } = useShell.getState();
    if (event.kind !== "changed" || !status || status.sample || status.first_start) void refreshStatus();
  });
  await connect();
  void refreshQueue().then(selectOldestUnlessBusy);
  await refreshStatus();
  createRoot(root).render(<App />);
}

void start(document.getElementById("root")!);
