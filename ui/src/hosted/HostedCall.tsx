import { CircleStop } from "lucide-react";
import { useState } from "react";

import type { CallDetail } from "../../generated/CallDetail";
import { CodeText } from "../call/Code";
import { Quote } from "../call/Surroundings";
import { Button } from "../design/Button";
import { Confirm } from "../design/Confirm";
import { FailureNotice } from "../design/Failure";
import { Section } from "../design/Page";
import { toast } from "../design/toast";
import { useCommands } from "../keys/commands";
import { ownName } from "../queue/sessions";
import { usePermitted, useShell } from "../shell/store";
import { Text } from "../text/Text";
import { request } from "../transport";
import { useReply } from "../useReply";

function Sequel({ call }: { call: CallDetail }) {
  const { reply, error } = useReply("hosted_sequel", { id: call.row.id }, { live: true });
  const result = reply?.result;
  return (
    <>
      <FailureNotice why={error} />
      {reply?.subagent_said && <Quote who="The subagent said, in its own words" text={reply.subagent_said} />}
      {result && (
        <Section title={result.is_error ? "The tool's error" : "The tool's result"}>
          <div className="tool-result">
            {result.text ? <CodeText text={result.text} rows={12} /> : <p className="hint">No output.</p>}
          </div>
        </Section>
      )}
    </>
  );
}

/** What is learned of a hosted call after it arrived: the tool's result, and what a subagent said before it. */
export function HostedSequel({ call }: { call: CallDetail }) {
  return call.session.source === "managed" ? <Sequel call={call} /> : null;
}

function InterruptButton({ session }: { session: CallDetail["session"] }) {
  // The session stays the one that was asked about, even if another call is shown meanwhile.
  const [asked, setAsked] = useState<typeof session>();
  useCommands([{ title: "Interrupt this hosted session", group: "Call", run: () => setAsked(session) }]);
  async function interrupt(id: string) {
    await request("interrupt_hosted", { id });
    toast("The session was told to stop.");
  }
  return (
    <>
      <Button variant="quiet" icon={CircleStop} onClick={() => setAsked(session)}>
        Interrupt…
      </Button>
      {asked && (
        <Confirm
          title="Interrupt the session?"
          verb="Interrupt"
          onConfirm={() => interrupt(asked.id)}
          onClose={() => setAsked(undefined)}
        >
          <strong>
            <Text>{ownName(asked)}</Text>
          </strong>{" "}
          stops its turn, in every thread, and its waiting calls are withdrawn. A workflow run goes on: deny
          its calls instead.
        </Confirm>
      )}
    </>
  );
}

export function Interrupt({ call: { session } }: { call: CallDetail }) {
  const isSample = useShell((state) => state.status?.sample);
  const isPermitted = usePermitted("interrupt_hosted");
  return session.source === "managed" && isPermitted && !isSample ? (
    <InterruptButton session={session} />
  ) : null;
}
