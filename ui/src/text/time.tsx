import { useEffect, useReducer } from "react";

const UNITS = [
  ["d", 86_400_000, 2],
  ["h", 3_600_000, 1.5],
  ["min", 60_000, 1],
] as const;

function unitFor(milliseconds: number): readonly [string, number, ...unknown[]] {
  return UNITS.find(([, size, least]) => milliseconds >= size * least) ?? ["s", 1000];
}

export function duration(milliseconds: number): string {
  const [name, size] = unitFor(milliseconds);
  return `${Math.max(0, (size > 60_000 ? Math.round : Math.floor)(milliseconds / size))} ${name}`;
}

function dateAndTime(timestamp: string): string {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** Milliseconds until `timestamp`, negative once past. Renders again only when its label would change. */
export function useTimeUntil(timestamp: string): number {
  const [, tick] = useReducer((ticks: number) => ticks + 1, 0);
  const left = Date.parse(timestamp) - Date.now();
  useEffect(() => {
    const size = Math.max(unitFor(Math.abs(left))[1], left > 0 ? 0 : 60_000);
    // Timers stand still while the machine sleeps, so none is trusted for more than a minute.
    const timer = setTimeout(tick, Math.min(60_000, left > 0 ? left % size : size + (left % size)) + 10);
    return () => clearTimeout(timer);
  });
  return left;
}

export function Ago({ timestamp }: { timestamp: string }) {
  const elapsed = -useTimeUntil(timestamp);
  return (
    <time
      className="numeric"
      dateTime={timestamp}
      onMouseEnter={(event) => (event.currentTarget.title = dateAndTime(timestamp))}
    >
      {elapsed < 60_000 ? "just now" : `${duration(elapsed)} ago`}
    </time>
  );
}

const SOON = 120_000;

export function TimeLeft({ until }: { until: string }) {
  const left = useTimeUntil(until);
  return (
    <time className={left < SOON ? "numeric toned tone-deny" : "numeric"} dateTime={until}>
      {left > 0 ? `${duration(left)} left` : "expiring"}
    </time>
  );
}
