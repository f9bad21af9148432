import { type SyntheticEvent, useId, useState } from "react";

import type { HostedMode } from "../../generated/HostedMode";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { Segmented, TextField } from "../design/Form";
import { Notice } from "../design/Notice";
import { messageOf, toast } from "../design/toast";
import { Text } from "../text/Text";
import { request } from "../transport";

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

export function ConnectHosted({ onClose }: { onClose: () => void }) {
  const form = useId();
  const [reach, setReach] = useState<(typeof REACHES)[number][0]>("sessions");
  const [chosenMode, setMode] = useState<HostedMode>();
  const [ids, setIds] = useState("");
  const [key, setKey] = useState("");
  const [baseUrl, setBaseUrl] = useState("");
  const [isTrying, setTrying] = useState(false);
  const [failure, setFailure] = useState<string>();
  const mode = chosenMode ?? (reach === "all" ? "observe" : "enforce");

  async function connect(event: SyntheticEvent) {
    event.preventDefault();
    setTrying(true);
    const named = ids.split(/[\s,]+/).filter(Boolean);
    try {
      const { untried } = await request("connect_hosted", {
        all: reach === "all",
        sessions: reach === "sessions" ? named : [],
        agents: reach === "agents" ? named : [],
        base_url: baseUrl || null,
        workspace: null,
        mode,
        key: key.trim() || null,
      });
      toast(untried ? `Saved, but not reached yet: ${untried}` : "Connected.", untried ? "ask" : "allow");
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
    <Dialog title="Connect hosted sessions" onClose={onClose} footer={footer}>
      <form id={form} className="stack" onSubmit={(event) => void connect(event)}>
        <Segmented label="What to watch" value={reach} options={REACHES} onChange={setReach} />
        {reach !== "all" && (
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
          hint="Kept in the system's keychain, or where there is none in a file that only you can read. Leave it empty to use ANTHROPIC_API_KEY."
          value={key}
          onChange={(event) => setKey(event.target.value)}
        />
        <TextField
          label="Base URL"
          placeholder="https://api.anthropic.com"
          value={baseUrl}
          onChange={(event) => setBaseUrl(event.target.value)}
        />
        <div className="field">
          <Segmented label="Mode" value={mode} options={MODES} onChange={setMode} />
          <p className="hint">{MODE_HINTS[mode]}</p>
        </div>
        {failure && (
          <div role="alert">
            <Notice tone="deny">
              <Text>{failure}</Text>
            </Notice>
          </div>
        )}
      </form>
    </Dialog>
  );
}
