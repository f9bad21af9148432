import { ListFilter } from "lucide-react";
import { useMemo, useState } from "react";

import { IconButton } from "../design/Button";
import { Select } from "../design/Form";
import { SearchField } from "../design/SearchField";
import { useCommands } from "../keys/commands";
import { MenuButton } from "../shell/MenuButton";
import { usePermitted } from "../shell/store";
import { toolLabel } from "../text/format";
import { Text, visible } from "../text/Text";
import { SessionActions } from "./SessionActions";
import { useSessionNames } from "./sessions";
import { useQueue } from "./store";

const GROUPINGS = [
  ["none", "No groups"],
  ["session", "Group by session"],
  ["tool", "Group by tool"],
  ["rule", "Group by rule"],
] as const;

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
  function toggleFilters() {
    setWantsFilters(!showsFilters);
    useQueue.setState({ tool: "" });
  }
  useCommands([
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
      <SearchField
        label="Search"
        group="Queue"
        value={search}
        onChange={(search) => useQueue.setState({ search })}
        onLeave={onLeaveSearch}
      />
      {showsFilters && <Filters />}
    </>
  );
}
