import "./welcome.css";

import { ChevronRight, Cloud, FlaskConical, type LucideIcon, Rewind, SquareTerminal } from "lucide-react";
import { useState } from "react";

import { FailureNotice } from "../design/Failure";
import { Page } from "../design/Page";
import { messageOf, toast } from "../design/toast";
import { ConnectHosted } from "../hosted/ConnectHosted";
import { Logo } from "../shell/Logo";
import { goTo } from "../shell/store";
import { request } from "../transport";
import { startSample } from "./sample";

interface OfferProps {
  icon: LucideIcon;
  title: string;
  children: string;
  onClick: () => void;
}

function Offer({ icon: Icon, title, children, onClick }: OfferProps) {
  return (
    <button type="button" className="card-row offer" onClick={onClick}>
      <span className="offer-icon">
        <Icon aria-hidden />
      </span>
      <span className="grow">
        <span className="title">{title}</span>
        <span className="hint">{children}</span>
      </span>
      <ChevronRight aria-hidden className="faint" />
    </button>
  );
}

async function connectClaudeCode(): Promise<void> {
  await request("connect_claude_code", {});
  toast("Claude Code is connected. Its next session asks here.", "allow");
}

export function Welcome() {
  const [isConnectingHosted, setConnectingHosted] = useState(false);
  const [failure, setFailure] = useState<string>();
  const attempt = (action: () => Promise<void>) => () =>
    void action().catch((error) => setFailure(messageOf(error)));
  return (
    <Page title="Queue">
      <div className="welcome">
        <Logo size={44} />
        <h2>Give your agents a place to ask</h2>
        <p className="soft">
          Every tool call meets one policy. The calls that need a person wait here until you approve or deny
          them.
        </p>
        <div className="card">
          <Offer icon={SquareTerminal} title="Connect Claude Code" onClick={attempt(connectClaudeCode)}>
            Adds hooks to your user settings and keeps everything else.
          </Offer>
          <Offer icon={Cloud} title="Connect a hosted session" onClick={() => setConnectingHosted(true)}>
            Watches Managed Agents with your API key.
          </Offer>
          <Offer icon={Rewind} title="Replay your past sessions" onClick={() => goTo("simulate")}>
            See how many of your own calls would have needed you.
          </Offer>
          <Offer icon={FlaskConical} title="Try a sample" onClick={attempt(startSample)}>
            Made-up calls to look at and answer. Nothing runs.
          </Offer>
        </div>
        <FailureNotice why={failure} />
      </div>
      {isConnectingHosted && <ConnectHosted onClose={() => setConnectingHosted(false)} />}
    </Page>
  );
}
