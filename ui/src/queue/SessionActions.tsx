import { Bell, BellOff, Pencil } from "lucide-react";
import { useState } from "react";

import { Button, IconButton } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { TextField } from "../design/Form";
import { useCommands } from "../keys/commands";
import { changePreferences, usePreference } from "../shell/store";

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

export function SessionActions({ session }: { session: string }) {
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
