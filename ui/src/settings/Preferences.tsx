import { Trash2 } from "lucide-react";
import { type KeyboardEvent, useState } from "react";

import type { Preferences } from "../../generated/Preferences";
import { Button, IconButton } from "../design/Button";
import { Segmented, Select, Switch } from "../design/Form";
import { Keys } from "../design/Keys";
import { CardRow, Section } from "../design/Page";
import { changePreferences } from "../shell/store";
import { Text } from "../text/Text";

const THEMES = [
  ["system", "System"],
  ["light", "Light"],
  ["dark", "Dark"],
] as const;

const HALF_HOURS = Array.from(
  { length: 48 },
  (_, half) => `${String(half >> 1).padStart(2, "0")}:${half % 2 ? "30" : "00"}:00`,
);

type Props = { preferences: Preferences };
type Flag = "notifications" | "remind" | "close_to_tray" | "start_at_login";

function set(change: Partial<Preferences>): void {
  void changePreferences(() => change);
}

function FlagRow({ preferences, flag, title, hint }: Props & { flag: Flag; title: string; hint: string }) {
  return (
    <CardRow title={title} hint={hint}>
      <Switch label={title} checked={preferences[flag]} onChange={(checked) => set({ [flag]: checked })} />
    </CardRow>
  );
}

function TimeOfDay(props: { label: string; value: string; onChange: (time: string) => void }) {
  const times = [...new Set([...HALF_HOURS, props.value])].sort();
  return <Select {...props} options={times.map((time) => [time, time.slice(0, 5)])} />;
}

export function Notifications({ preferences }: Props) {
  const hours = preferences.quiet_hours;
  return (
    <Section title="Notifications">
      <div className="card">
        <FlagRow
          preferences={preferences}
          flag="notifications"
          title="Notify when a call waits"
          hint="A click opens the call and never approves it. Secrets are masked."
        />
        <FlagRow
          preferences={preferences}
          flag="remind"
          title="Remind before a call expires"
          hint="Two minutes before, or halfway through a shorter wait."
        />
        <CardRow title="Quiet hours" hint="Calls still wait, and expire, without a notification.">
          {hours && (
            <span className="inline soft">
              <TimeOfDay
                label="Quiet from"
                value={hours.from}
                onChange={(from) => set({ quiet_hours: { ...hours, from } })}
              />
              to
              <TimeOfDay
                label="Quiet until"
                value={hours.until}
                onChange={(until) => set({ quiet_hours: { ...hours, until } })}
              />
            </span>
          )}
          <Switch
            label="Quiet hours"
            checked={hours !== null}
            onChange={(on) => set({ quiet_hours: on ? { from: "22:00:00", until: "08:00:00" } : null })}
          />
        </CardRow>
      </div>
    </Section>
  );
}

function GlobalShortcut({ shortcut }: { shortcut: string | null }) {
  const [isRecording, setRecording] = useState(false);
  function record(event: KeyboardEvent) {
    if (!isRecording || event.key === "Tab") return;
    event.preventDefault();
    if (/^(Control|Alt|Shift|Meta|OS)/.test(event.code)) return;
    setRecording(false);
    const held = [
      event.ctrlKey && "Control",
      event.altKey && "Alt",
      event.shiftKey && "Shift",
      event.metaKey && "Super",
    ];
    const key = event.code.replace(/^(Key|Digit)/, "");
    if (event.key !== "Escape") set({ global_shortcut: [...held.filter(Boolean), key].join("+") });
  }
  return (
    <CardRow title="Global shortcut" hint="Brings the queue forward from any program.">
      {shortcut && !isRecording && (
        <>
          <Keys keys={shortcut} />
          <IconButton
            icon={Trash2}
            label="Remove the shortcut"
            onClick={() => set({ global_shortcut: null })}
          />
        </>
      )}
      <Button
        aria-pressed={isRecording}
        onClick={() => setRecording(!isRecording)}
        onKeyDown={record}
        onBlur={() => setRecording(false)}
      >
        {isRecording ? "Press the keys…" : "Set a shortcut"}
      </Button>
    </CardRow>
  );
}

export function Desktop({ preferences }: Props) {
  return (
    <Section title="Desktop">
      <div className="card">
        <CardRow title="Theme">
          <Segmented
            label="Theme"
            value={preferences.theme}
            options={THEMES}
            onChange={(theme) => set({ theme })}
          />
        </CardRow>
        <FlagRow
          preferences={preferences}
          flag="close_to_tray"
          title="Close to the tray"
          hint="Where there is a tray, closing the window keeps Sayso running."
        />
        <FlagRow
          preferences={preferences}
          flag="start_at_login"
          title="Start at login"
          hint="Hosted sessions are watched only while Sayso runs."
        />
        <GlobalShortcut shortcut={preferences.global_shortcut} />
      </div>
    </Section>
  );
}

export function SavedMessages({ preferences: { saved_messages: saved } }: Props) {
  return (
    <Section title="Saved denial messages">
      {saved.length > 0 && (
        <div className="card">
          {saved.map((message, index) => (
            <div key={message} className="card-row slim">
              <span className="grow">
                <Text>{message}</Text>
              </span>
              {index < 9 && <Keys keys={`Alt+${index + 1}`} />}
              <IconButton
                icon={Trash2}
                label={`Remove “${message}”`}
                onClick={() => set({ saved_messages: saved.filter((other) => other !== message) })}
              />
            </div>
          ))}
        </div>
      )}
      <p className="hint">To add one, write it when you deny a call, and press the bookmark.</p>
    </Section>
  );
}
