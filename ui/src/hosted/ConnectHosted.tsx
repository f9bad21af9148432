import { type SyntheticEvent, useId, useState } from "react";

import type { HostedConnection } from "../../generated/HostedConnection";
import type { HostedMode } from "../../generated/HostedMode";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { FailureNotice } from "../design/Failure";
import { Segmented, TextField } from "../design/Form";
import { messageOf, toast } from "../design/toast";
import { request } from "../transport";
import { useHosted } from "./store";

const REACHES = [
  ["sessions", "Sessions"],
  ["agents", "Agents"],
  ["all", "Everything"],
] as const;

const MODES = [
  ["enforce", "Enforce"],
  ["observe", "Observe"],
] as const;

const MODE_HINTS: Record<HostedMode, string> = {
  enforce: "Your policy's rules answer too, and a call that nobody answers is denied when it expires.",
  observe: "Only what a person decides is sent. No rule and no expiry answers a call.",
};

interface Props {
  /** The connection to save again, with another key or mode. */
  replaces?: HostedConnection;
  onClose: () => void;
}

export function ConnectHosted({ replaces, onClose }: Props) {
  const form = useId();
  const [reach, setReach] = useState<(typeof REACHES)[number][0]>("sessions");
  const [chosenMode, setMode] = useState(replaces?.mode);
  const [ids, setIds] = useState("");
  const [key, setKey] = useState("");
  const [baseUrl, setBaseUrl] = useState("");
  const [workspace, setWorkspace] = useState("");
  const [isTrying, setTrying] = useState(false);
  const [failure, setFailure] = useState<string>();
  const mode = chosenMode ?? (reach === "all" ? "observe" : "enforce");

  async function connect(event: SyntheticEvent) {
    event.preventDefault();
    setTrying(true);
    const named = ids.split(/[\s,]+/).filter(Boolean);
    const governed = replaces ?? {
      all: reach === "all",
      sessions: reach === "sessions" ? named : [],
      agents: reach === "agents" ? named : [],
      base_url: baseUrl || null,
      workspace: workspace || null,
    };
    try {
      const connected = await request("connect_hosted", {
        ...governed,
        mode,
        keep_key: replaces !== undefined,
        key: key.trim() || null,
      });
      const { untried, agents } = connected;
      toast(untried ? `Saved, but not reached yet: ${untried}` : "Connected.", untried ? "ask" : "allow");
      useHosted.setState({ withGaps: agents.filter((agent) => agent.gaps.length > 0) });
      onClose();
    } catch (error) {
      setFailure(messageOf(error));
      setTrying(false);
    }
  }

  const footer = (
    <>
      <Button variant="quiet" onClick={onClose}>
        Cancel
      </Button>
      <Button variant="primary" type="submit" form={form} disabled={isTrying}>
        {isTrying ? "Connecting…" : "Connect"}
      </Button>
    </>
  );
  return (
    <Dialog
      title={replaces ? "Change the connection" : "Connect hosted sessions"}
      onClose={onClose}
      footer={footer}
    >
      <form id={form} className="stack" onSubmit={(event) => void connect(event)}>
        {!replaces && <Segmented label="What to watch" value={reach} options={REACHES} onChange={setReach} />}
        {!replaces && reach !== "all" && (
          <TextField
            label={reach === "sessions" ? "Session ids" : "Agent ids"}
            placeholder={reach === "sessions" ? "sesn_…" : "agent_…"}
            hint="One or more, separated by spaces or commas."
            required
            data-autofocus
            value={ids}
            onChange={(event) => setIds(event.target.value)}
          />
        )}
        <TextField
          label="API key"
          type="password"
          data-autofocus={replaces && true}
          hint={`Kept in the system's keychain, or where there is none in a file that only you can read. Leave it empty to ${replaces ? "keep the present key" : "use ANTHROPIC_API_KEY"}.`}
          value={key}
          onChange={(event) => setKey(event.target.value)}
        />
        {!replaces && (
          <>
            <TextField
              label="Base URL"
              placeholder="https://api.anthropic.com"
              value={baseUrl}
              onChange={(event) => setBaseUrl(event.target.value)}
            />
            <TextField
              label="Workspace id"
              placeholder="Only for a key that spans workspaces"
              value={workspace}
              onChange={(event) => setWorkspace(event.target.value)}
            />
          </>
        )}
        <div className="field">
          <Segmented label="Mode" value={mode} options={MODES} onChange={setMode} />
          <p className="hint">{MODE_HINTS[mode]}</p>
        </div>
        <FailureNotice why={failure} />
      </form>
    </Dialog>
  );
}
