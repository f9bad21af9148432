import { memo } from "react";
import { Bar, BarChart, CartesianGrid, Tooltip, XAxis, YAxis } from "recharts";

import type { Day } from "../../generated/Day";
import { number } from "../text/format";

const SERIES = [
  ["allowed", "Allowed", "var(--allow)"],
  ["denied", "Denied", "url(#hatched)"],
  ["other", "Waiting, or left to the agent", "var(--line-strong)"],
] as const;
const AXIS = { tickLine: false, axisLine: false, tick: { fill: "var(--text-faint)", fontSize: 11 } };

const dayOf = (date: string) =>
  new Date(`${date}T00:00`).toLocaleDateString(undefined, { day: "numeric", month: "short" });

function DaysChart({ days }: { days: Day[] }) {
  return (
    <figure className="days">
      <div aria-hidden>
        <BarChart
          responsive
          width="100%"
          height={170}
          data={days}
          margin={{ top: 8 }}
          accessibilityLayer={false}
        >
          <defs>
            <pattern
              id="hatched"
              width="5"
              height="5"
              patternUnits="userSpaceOnUse"
              patternTransform="rotate(45)"
            >
              <rect width="5" height="5" fill="var(--deny-wash)" />
              <rect width="3" height="5" fill="var(--deny)" />
            </pattern>
          </defs>
          <CartesianGrid vertical={false} stroke="var(--line)" />
          <XAxis dataKey="date" tickFormatter={dayOf} minTickGap={18} {...AXIS} />
          <YAxis width="auto" allowDecimals={false} tickFormatter={number} {...AXIS} />
          <Tooltip
            isAnimationActive={false}
            cursor={{ fill: "var(--hover)" }}
            itemStyle={{ color: "var(--text-soft)", padding: 0 }}
            contentStyle={{ background: "var(--raised)", borderColor: "var(--line-strong)", borderRadius: 6 }}
          />
          {SERIES.map(([key, name, fill]) => (
            <Bar
              key={key}
              dataKey={key}
              name={name}
              fill={fill}
              stackId="day"
              maxBarSize={26}
              isAnimationActive={false}
            />
          ))}
        </BarChart>
      </div>
      <figcaption className="hint">
        {SERIES.map(([key, name, fill]) => (
          <span key={key} className="inline">
            <svg width="10" height="10" aria-hidden>
              <rect width="10" height="10" rx="2" fill={fill} />
            </svg>
            {name}: {number(days.reduce((sum, day) => sum + day[key], 0))}
          </span>
        ))}
      </figcaption>
      <ul className="unseen" aria-label="Calls per day">
        {days.map((day) => (
          <li key={day.date}>
            {day.date}: {SERIES.map(([key, name]) => `${name} ${day[key]}`).join(", ")}
          </li>
        ))}
      </ul>
    </figure>
  );
}

// Each key that is typed into the search would otherwise draw it again.
export default memo(DaysChart);
