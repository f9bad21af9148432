import { Bot, FolderOpen, type LucideIcon, RotateCw } from "lucide-react";
import { useState } from "react";
import { create } from "zustand";

import type { OpenSimulation } from "../../generated/OpenSimulation";
import { Button, IconButton } from "../design/Button";
import { Select } from "../design/Form";
import { baseName } from "../text/format";
import { Text, visible } from "../text/Text";
import { PathPicker } from "./PathPicker";

const HISTORIES = [
  ["everything", "Transcripts and log"],
  ["transcripts", "Claude Code's transcripts"],
  ["log", "Sayso's log"],
  ["path", "A file or folder…"],
] as const;
const AGENT = "agent";
const PLATFORMS = [
  ["", "Policy alone"],
  ...["default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"].map(
    (mode) => [mode, `In ${mode} mode`] as const,
  ),
  [AGENT, "For a hosted agent…"],
] as const;

interface Choices {
  /** A new object reads the history again. */
  source: OpenSimulation;
  mode: string;
  view: "result" | "suggestions";
}

/** They outlive the screen, as the draft does. */
export const useChoices = create<Choices>(() => ({
  source: { history: { kind: "everything" }, agent: null },
  mode: "",
  view: "result",
}));

function read(change: Partial<OpenSimulation>): void {
  useChoices.setState(({ source }) => ({ source: { ...source, ...change } }));
}

function PathButton({ icon, path, onClick }: { icon: LucideIcon; path: string; onClick: () => void }) {
  return (
    <Button icon={icon} className="sim-path" title={visible(path)} onClick={onClick}>
      <span className="truncate">
        <Text>{baseName(path)}</Text>
      </span>
    </Button>
  );
}

export function Toolbar() {
  const { source, mode } = useChoices();
  const { history, agent } = source;
  const [picking, setPicking] = useState<"history" | "agent">();
  const close = () => setPicking(undefined);
  const path = history.kind === "path" ? history.path : null;
  function choosePlatform(mode: string) {
    if (mode === AGENT) return setPicking("agent");
    useChoices.setState({ mode });
    if (agent) read({ agent: null });
  }
  function pick(path: string) {
    close();
    if (picking === "history") return read({ history: { kind: "path", path } });
    useChoices.setState({ mode: "" });
    read({ agent: path });
  }
  return (
    <div className="sim-toolbar">
      <Select
        label="History"
        value={history.kind}
        options={HISTORIES}
        onChange={(kind) => (kind === "path" ? setPicking("history") : read({ history: { kind } }))}
      />
      {path && <PathButton icon={FolderOpen} path={path} onClick={() => setPicking("history")} />}
      <IconButton icon={RotateCw} label="Read the history again" onClick={() => read({})} />
      <span className="grow wide-only" />
      {agent && <PathButton icon={Bot} path={agent} onClick={() => setPicking("agent")} />}
      <Select label="Platform" value={agent ? AGENT : mode} options={PLATFORMS} onChange={choosePlatform} />
      {picking && (
        <PathPicker
          title={picking === "history" ? "Choose a file or folder of history" : "Choose the agent's file"}
          start={(picking === "history" ? path : agent) ?? "~/"}
          takesFolders={picking === "history"}
          onPick={pick}
          onClose={close}
        />
      )}
    </div>
  );
}
