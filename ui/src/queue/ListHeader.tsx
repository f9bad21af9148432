import { Bell, BellOff, ListFilter, Pencil, Search } from "lucide-react";
import { useMemo, useRef, useState } from "react";

import { Button, IconButton } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { Select, TextField } from "../design/Form";
import { Keys } from "../design/Keys";
import { useCommands } from "../keys/commands";
import { MenuButton } from "../shell/MenuButton";
import { changePreferences, usePermitted, usePreference } from "../shell/store";
import { toolLabel } from "../text/format";
import { Text, visible } from "../text/Text";
import { useSessionNames } from "./sessions";
import { useQueue } from "./store";

const GROUPINGS = [
  ["none", "No groups"],
  ["session", "Group by session"],
  ["tool", "Group by tool"],
  ["rule", "Group by rule"],
] as const;

function Rename({ session, onClose }: { session: string; onClose: () => void }) {
  const [name, setName] = useState(usePreference("session_names")?.[session] ?? "");
  function save() {
    void changePreferences(({ session_names }) => {
      const others = Object.entries(session_names).filter(([key]) => key !== session);
      return {
        session_names: { ...Object.fromEntries(others), ...(name.trim() && { [session]: name.trim() }) },
      };
    });
    onClose();
  }
  const footer = (
    <Button variant="primary" onClick={save}>
      Save
    </Button>
  );
  return (
    <Dialog title="Name this session" onClose={onClose} footer={footer}>
      <TextField
        label="Name"
        hint="Leave it empty to go back to the session's own."
        maxLength={80}
        data-autofocus
        value={name}
        onChange={(event) => setName(event.target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter") return;
          event.preventDefault();
          save();
        }}
      />
    </Dialog>
  );
}

function SessionActions({ session }: { session: string }) {
  const [isRenaming, setRenaming] = useState(false);
  const isMuted = usePreference("muted_sessions")?.includes(session);
  const muteTitle = isMuted ? "Unmute this session" : "Mute this session";
  const toggleMute = () =>
    void changePreferences(({ muted_sessions }) => ({
      muted_sessions: muted_sessions.filter((key) => key !== session).concat(isMuted ? [] : [session]),
    }));
  useCommands([
    { title: "Name this session", group: "Session", run: () => setRenaming(true) },
    { title: muteTitle, group: "Session", run: toggleMute },
  ]);
  return (
    <>
      <IconButton icon={Pencil} label="Name this session" onClick={() => setRenaming(true)} />
      <IconButton icon={isMuted ? BellOff : Bell} label={muteTitle} onClick={toggleMute} />
      {isRenaming && <Rename session={session} onClose={() => setRenaming(false)} />}
    </>
  );
}

function Filters() {
  const { grouping, tool, waiting, recent } = useQueue();
  const tools = useMemo(
    () => [...new Set([...waiting, ...recent].map((row) => row.tool).concat(tool || []))].sort(),
    [waiting, recent, tool],
  );
  return (
    <div className="filters">
      <Select
        label="Grouping"
        value={grouping}
        options={GROUPINGS}
        onChange={(grouping) => useQueue.setState({ grouping })}
      />
      <Select
        label="Tool"
        value={tool}
        options={[["", "All tools"], ...tools.map((name) => [name, visible(toolLabel(name))] as const)]}
        onChange={(tool) => useQueue.setState({ tool })}
      />
    </div>
  );
}

export function ListHeader({ onLeaveSearch }: { onLeaveSearch: () => void }) {
  const session = useQueue((state) => state.session);
  const search = useQueue((state) => state.search);
  const hasTool = useQueue((state) => state.tool !== "");
  const [wantsFilters, setWantsFilters] = useState(false);
  const showsFilters = wantsFilters || hasTool;
  const mayLabel = usePermitted("set_preferences");
  const nameOf = useSessionNames();
  const field = useRef<HTMLInputElement>(null);
  function toggleFilters() {
    setWantsFilters(!showsFilters);
    useQueue.setState({ tool: "" });
  }
  function startSearch() {
    field.current?.focus();
    field.current?.select();
  }
  useCommands([
    { title: "Search", group: "Queue", keys: ["/"], run: startSearch },
    { title: "Show or hide the filters", group: "View", run: toggleFilters },
    ...GROUPINGS.map(([grouping, title]) => ({
      title,
      group: "View",
      run: () => useQueue.setState({ grouping }),
    })),
  ]);
  return (
    <>
      <header className="bar list-title">
        <MenuButton />
        <h1 className="grow truncate">{session === undefined ? "Queue" : <Text>{nameOf(session)}</Text>}</h1>
        {session !== undefined && mayLabel && <SessionActions session={session} />}
        <IconButton
          icon={ListFilter}
          label="Group and filter"
          aria-pressed={showsFilters}
          onClick={toggleFilters}
        />
      </header>
      <label className="search">
        <Search aria-hidden />
        <input
          ref={field}
          aria-label="Search"
          placeholder="Search"
          spellCheck={false}
          maxLength={200}
          value={search}
          onChange={(event) => useQueue.setState({ search: event.target.value })}
          onKeyDown={(event) => {
            if (!["Escape", "Enter", "ArrowDown"].includes(event.key)) return;
            event.preventDefault();
            event.currentTarget.blur();
            if (event.key === "Escape") useQueue.setState({ search: "" });
            else onLeaveSearch();
          }}
        />
        <Keys keys="/" decorative />
      </label>
      {showsFilters && <Filters />}
    </>
  );
}
