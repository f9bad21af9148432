import { BookmarkPlus, StickyNote } from "lucide-react";
import { useRef, useState } from "react";

import { Button, IconButton } from "../design/Button";
import { nameOfKey } from "../keys/commands";
import { changePreferences, usePermitted, usePreference } from "../shell/store";
import { Text } from "../text/Text";

interface Props {
  label: string;
  /** Why it cannot be sent now. What was typed stays. */
  obstacle?: string;
  onSend: (words: { message: string; note: string }) => void;
  onCancel: () => void;
}

export function Denial({ label, obstacle, onSend, onCancel }: Props) {
  const [message, setMessage] = useState("");
  const [note, setNote] = useState<string>();
  const saved = usePreference("saved_messages") ?? [];
  const maySave = usePermitted("set_preferences");
  const field = useRef<HTMLTextAreaElement>(null);
  const send = () => obstacle === undefined && onSend({ message, note: note ?? "" });
  function fillIn(text: string) {
    setMessage(text);
    field.current?.focus();
  }
  function save() {
    field.current?.focus();
    void changePreferences(({ saved_messages }) => ({ saved_messages: [...saved_messages, message.trim()] }));
  }
  return (
    <div
      className="denial"
      onKeyDown={(event) => {
        const key = nameOfKey(event.nativeEvent);
        const numbered = /^Alt\+\d$/.test(key) && saved[Number(event.key) - 1];
        if (key === "Escape") onCancel();
        else if (key === "Ctrl+Enter" && !event.repeat) send();
        else if (numbered) fillIn(numbered);
        else return;
        event.preventDefault();
      }}
    >
      <textarea
        ref={field}
        className="input"
        rows={3}
        aria-label="Message for the agent"
        placeholder="Tell the agent why, or what to do instead (optional)"
        autoFocus
        data-autofocus
        value={message}
        onChange={(event) => setMessage(event.target.value)}
      />
      {saved.length > 0 && (
        <div className="saved" role="group" aria-label="Saved messages">
          {saved.map((text, index) => (
            <button
              key={text}
              type="button"
              className="truncate"
              title={index < 9 ? `Alt+${index + 1}` : undefined}
              onClick={() => fillIn(text)}
            >
              <Text>{text}</Text>
            </button>
          ))}
        </div>
      )}
      {note !== undefined && (
        <input
          className="input"
          aria-label="Private note"
          placeholder="A note for the record. The agent never sees it."
          autoFocus
          value={note}
          onChange={(event) => setNote(event.target.value)}
        />
      )}
      <div className="inline">
        <IconButton
          icon={StickyNote}
          label="Add a private note"
          aria-pressed={note !== undefined}
          onClick={() => setNote(note === undefined ? "" : undefined)}
        />
        {maySave && (
          <IconButton
            icon={BookmarkPlus}
            label="Save this message"
            disabled={!message.trim() || saved.includes(message.trim())}
            onClick={save}
          />
        )}
        <span className="grow hint">{obstacle}</span>
        <Button variant="quiet" onClick={onCancel}>
          Cancel
        </Button>
        <Button variant="danger" shortcut="Ctrl+Enter" disabled={obstacle !== undefined} onClick={send}>
          {label}
        </Button>
      </div>
    </div>
  );
}
