import "./design/tokens.css";
import "./design/base.css";
import "./design/controls.css";
import "./design/layout.css";

import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";

import { handleKey } from "./keys/commands";
import { noteFocus, noteStrayText } from "./keys/typing";
import { refreshQueue, selectOldestUnlessBusy, showCall } from "./queue/store";
import { App } from "./shell/App";
import { applyTheme, refreshStatus, useShell } from "./shell/store";
import { connect, onEvent } from "./transport";

async function start(root: HTMLElement): Promise<void> {
  applyTheme();
  addEventListener("keydown", handleKey);
  addEventListener("focus", noteFocus);
  addEventListener("pointerdown", () => noteStrayText(false));
  onEvent((event) => {
    if (event.kind === "show") return void showCall(event.call);
    if (event.kind === "changed") void refreshQueue();
    const { status } = useShell.getState();
    if (event.kind !== "changed" || !status || status.sample || status.first_start) void refreshStatus();
  });
  await Promise.all([connect(), refreshStatus()]);
  // The first frame does not wait for the queue, which may be long.
  flushSync(() => createRoot(root).render(<App />));
  await refreshQueue();
  selectOldestUnlessBusy();
}

void start(document.getElementById("root")!);
