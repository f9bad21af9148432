import "./call.css";

import { Braces, Folder, GitBranch, GitFork, Laptop, type LucideIcon } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import type { CallId } from "../../generated/CallId";
import { Button } from "../design/Button";
import { FailedPane } from "../design/Failure";
import { HostedSequel, Interrupt } from "../hosted/HostedCall";
import { useCommands } from "../keys/commands";
import { ownName, sourceOf } from "../queue/sessions";
import { usePreference } from "../shell/store";
import { requesterOf } from "../team/review";
import { OtherViewers, Quorum } from "../team/Reviewers";
import { baseName, toolLabel } from "../text/format";
import { Text } from "../text/Text";
import { InputView } from "./InputView";
import { OutOfView } from "./OutOfView";
import { Background, Conversation } from "./Surroundings";
import { ToolIcon } from "./ToolIcon";
import { Why } from "./Why";

interface Props {
  call: CallDetail;
  /** Goes at the start of the title bar, such as a way back. */
  lead?: ReactNode;
  /** More sections, after the input. */
  children?: ReactNode;
  onOpen?: (id: CallId) => void;
}

function Place({ icon: Icon, name, value }: { icon: LucideIcon; name: string; value?: string | null }) {
  if (!value) return null;
  return (
    <li title={name}>
      <Icon role="img" aria-label={name} />
      <span className="truncate">
        <Text>{value}</Text>
      </span>
    </li>
  );
}

/** Someone who steps through the queue sees each call at once. What lies around it follows when they pause. */
function useHasPaused(): boolean {
  const [hasPaused, setPaused] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setPaused(true), 120);
    return () => clearTimeout(timer);
  }, []);
  return hasPaused;
}

function Body({ call, raw, children, onOpen }: Props & { raw: boolean }) {
  const scroller = useRef<HTMLDivElement>(null);
  const input = useRef<HTMLDivElement>(null);
  const { session, context, conversation, row } = call;
  const givenName = usePreference("session_names")?.[row.session];
  const hasPaused = useHasPaused();
  const scroll = (pages: number) => () =>
    scroller.current?.scrollBy(0, pages * scroller.current.clientHeight);
  useCommands([
    {
      title: "Scroll the call down",
      group: "Call",
      keys: ["Shift+J"],
      repeats: true,
      keyOnly: true,
      run: scroll(0.4),
    },
    {
      title: "Scroll the call up",
      group: "Call",
      keys: ["Shift+K"],
      repeats: true,
      keyOnly: true,
      run: scroll(-0.4),
    },
  ]);
  return (
    <div
      ref={scroller}
      className="call-scroll"
      tabIndex={0}
      role="group"
      aria-label="The call"
      data-scrolls
      data-call={row.id}
    >
      <div className="call-body">
        <div ref={input} className="stack">
          <ul className="places">
            <Place icon={Laptop} name="Requester" value={requesterOf(row)} />
            <Place
              icon={sourceOf(session.source).icon}
              name="Session"
              value={givenName ?? ownName(session)}
            />
            <Place
              icon={GitFork}
              name="Subagent"
              value={context.subagent && (context.subagent.name ?? context.subagent.id)}
            />
            <Place icon={Folder} name="Project" value={session.project && baseName(session.project)} />
            <Place icon={GitBranch} name="Branch" value={conversation.branch} />
            <OtherViewers call={call} />
          </ul>
          <Why call={call} />
          <Quorum call={call} />
          <InputView call={call} raw={raw} />
        </div>
        {children}
        <Conversation call={call} />
        <HostedSequel call={call} />
        {hasPaused && <Background call={call} onOpen={onOpen} />}
      </div>
      <OutOfView content={input} />
    </div>
  );
}

/** Everything about one call, without the means to answer it. It fills a flex column. Load the call with `useCall`. */
export function CallView(props: Props) {
  const [raw, setRaw] = useState(false);
  const { row } = props.call;
  useCommands([{ title: "Show or hide the raw JSON", group: "Call", keys: ["V"], run: () => setRaw(!raw) }]);
  return (
    <>
      <header className="bar call-title">
        {props.lead}
        <ToolIcon tool={row.tool} />
        <h2 className="grow">
          <Text>{toolLabel(row.tool)}</Text>
        </h2>
        <Interrupt call={props.call} />
        <Button variant="quiet" icon={Braces} shortcut="V" aria-pressed={raw} onClick={() => setRaw(!raw)}>
          Raw
        </Button>
      </header>
      <Body key={row.id} {...props} raw={raw} />
    </>
  );
}

export function UnreadableCall({ why, lead }: { why: string; lead: ReactNode }) {
  return (
    <FailedPane title="This call cannot be shown" why={why}>
      {lead}
    </FailedPane>
  );
}
