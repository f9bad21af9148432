import "./history.css";

import { ChartColumn, Download, History, ListFilter, SearchX } from "lucide-react";
import { useEffect, useState } from "react";

import type { CallId } from "../../generated/CallId";
import { Back } from "../call/Back";
import { Button, IconButton } from "../design/Button";
import { FailedPane } from "../design/Failure";
import { Empty } from "../design/Page";
import { SearchField } from "../design/SearchField";
import { useCommands } from "../keys/commands";
import { MenuButton } from "../shell/MenuButton";
import { usePermitted } from "../shell/store";
import { count } from "../text/format";
import { useReply } from "../useReply";
import { ExportDialog } from "./ExportDialog";
import { type Choices, filterOf, Filters, NO_CHOICES } from "./Filters";
import { HistoryList } from "./HistoryList";
import { Overview } from "./Overview";
import { PastCall } from "./PastCall";
import { useHistory, useIndexing } from "./useHistory";

/** The overview reads two weeks of calls, so it follows the desk no faster than this. */
const OVERVIEW_DELAY_MS = 5000;

export default function HistoryScreen() {
  const [choices, setChoices] = useState(NO_CHOICES);
  const [selected, setSelected] = useState<CallId>();
  const [pane, setPane] = useState<"list" | "call">("list");
  const [showsFilters, setShowsFilters] = useState(false);
  const [isExporting, setExporting] = useState(false);
  const mayExport = usePermitted("export_history");
  const filter = filterOf(choices);
  const { key, rows, next, error, stale, loadMore } = useHistory(filter);
  const unindexed = useIndexing();
  const { reply: overview, error: overviewError, reload } = useReply("history_overview", {});
  const isFiltered = Object.keys(filter).length > 0;
  const newest = isFiltered ? undefined : rows[0]?.row;
  useEffect(() => {
    const timer = newest?.id && setTimeout(reload, OVERVIEW_DELAY_MS);
    return () => clearTimeout(timer);
  }, [newest?.id, newest?.standing, reload]);

  const choose = (change: Partial<Choices>) => setChoices({ ...choices, ...change });
  function open(id?: CallId) {
    setSelected(id);
    setPane("call");
  }
  function move(step: number) {
    const index = rows.findIndex(({ row }) => row.id === selected);
    setSelected((index < 0 ? rows[0] : rows[index + step])?.row.id ?? selected);
  }
  function stepBack() {
    if (selected === undefined) setChoices(NO_CHOICES);
    setSelected(undefined);
    setPane("list");
  }
  function toggleFilters() {
    // A filter that is out of sight would make calls seem to be missing.
    if (showsFilters) setChoices({ ...NO_CHOICES, text: choices.text });
    setShowsFilters(!showsFilters);
  }
  const group = "History";
  useCommands([
    { title: "Older call", group, keys: ["J", "ArrowDown"], repeats: true, run: () => move(1) },
    { title: "Newer call", group, keys: ["K", "ArrowUp"], repeats: true, run: () => move(-1) },
    { title: "Open this call", group, keys: ["O"], keyOnly: true, run: () => open(selected) },
    { title: "Show or hide the filters", group, keys: ["F"], run: toggleFilters },
    { title: "Export…", group, disabled: !mayExport, run: () => setExporting(true) },
    { title: "Close the call, or clear the filters", group, keys: ["Escape"], keyOnly: true, run: stepBack },
  ]);

  const back = <Back onClick={() => setPane("list")} />;
  return (
    <div className={`triage on-${pane}`}>
      <section
        className="list-pane"
        aria-label="History"
        aria-busy={stale}
        data-found={key}
        data-whole={next === null}
        data-unindexed={unindexed}
      >
        <header className="bar list-title">
          <MenuButton />
          <h1 className="grow">History</h1>
          <IconButton icon={ChartColumn} label="Overview" onClick={() => open(undefined)} />
          {mayExport && <IconButton icon={Download} label="Export" onClick={() => setExporting(true)} />}
          <IconButton icon={ListFilter} label="Filter" aria-pressed={showsFilters} onClick={toggleFilters} />
        </header>
        <SearchField
          label="Search the history"
          placeholder="Search inputs, or paste an id"
          group={group}
          value={choices.text}
          onChange={(text) => choose({ text })}
          onLeave={() => setSelected(rows[0]?.row.id)}
        />
        {showsFilters && <Filters choices={choices} overview={overview} rows={rows} onChange={choose} />}
        {error ? (
          <FailedPane title="The history cannot be read" why={error} />
        ) : rows.length > 0 || next !== null ? (
          <HistoryList
            filterKey={key}
            rows={rows}
            next={next}
            selected={selected}
            onSelect={open}
            onMore={loadMore}
          />
        ) : key === "{}" ? (
          <Empty icon={History} title="No calls yet">
            Every call that Sayso sees is kept here.
          </Empty>
        ) : (
          key && (
            <Empty icon={SearchX} title="No call matches">
              <Button onClick={() => setChoices(NO_CHOICES)}>Clear the search</Button>
            </Empty>
          )
        )}
        {!!unindexed && (
          <p className="hint indexing">Search is slower until {count(unindexed, "more row")} are indexed.</p>
        )}
        <span className="unseen" role="status">
          {isFiltered && !stale && `${count(rows.length, "call")} found${next === null ? "" : " so far"}`}
        </span>
      </section>
      <section className="call-pane" aria-label={selected ? "Selected call" : "Overview"}>
        {selected !== undefined ? (
          <PastCall id={selected} back={back} onOpen={open} />
        ) : (
          <>
            <header className="bar">
              {back}
              <h2>Overview</h2>
            </header>
            {overviewError && <FailedPane title="The overview cannot be read" why={overviewError} />}
            <Overview
              trends={overview?.trends}
              onRule={(rule) => {
                setChoices({ ...NO_CHOICES, rule });
                setShowsFilters(true);
                setPane("list");
              }}
            />
          </>
        )}
      </section>
      {isExporting && <ExportDialog filter={filter} onClose={() => setExporting(false)} />}
    </div>
  );
}
