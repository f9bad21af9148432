import { useState } from "react";

import { Button } from "../design/Button";
import { TextField } from "../design/Form";
import { Section } from "../design/Page";
import { toast, toastError } from "../design/toast";
import { request } from "../transport";

export function Join() {
  const [invite, setInvite] = useState("");
  const [folders, setFolders] = useState("");
  const [isJoining, setJoining] = useState(false);
  async function join() {
    setJoining(true);
    const projects = folders
      .split("\n")
      .map((folder) => folder.trim())
      .filter(Boolean);
    await request("team_join", { invite, projects }).then(
      () => toast("You have joined the team.", "allow"),
      toastError,
    );
    setJoining(false);
  }
  return (
    <Section title="Join a team">
      <div className="stack">
        <p className="soft">
          A team reviews its agents' calls on one shared desk. To start one, run{" "}
          <code>sayso serve --listen ADDR</code> on a machine that all can reach.
        </p>
        <TextField
          label="Invite"
          placeholder="sayso_invite_…"
          value={invite}
          onChange={(event) => setInvite(event.target.value)}
        />
        <div className="field">
          <label htmlFor="team-folders">Only these folders, one per line</label>
          <textarea
            id="team-folders"
            className="input"
            rows={2}
            spellCheck={false}
            value={folders}
            onChange={(event) => setFolders(event.target.value)}
          />
          <p className="hint">
            Held calls and the log, with their inputs, go to the shared desk for{" "}
            {folders.trim() ? "these folders" : "all projects"}.
          </p>
        </div>
        <div>
          <Button variant="primary" disabled={isJoining || !invite.trim()} onClick={() => void join()}>
            Join
          </Button>
        </div>
      </div>
    </Section>
  );
}
