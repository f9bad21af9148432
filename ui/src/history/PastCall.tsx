import { Inbox } from "lucide-react";
import { type ReactNode, useState } from "react";

import type { CallId } from "../../generated/CallId";
import { CallView, UnreadableCall } from "../call/CallView";
import { CodeText } from "../call/Code";
import { useCall } from "../call/useCall";
import { Button } from "../design/Button";
import { FailureNotice } from "../design/Failure";
import { Segmented } from "../design/Form";
import { Section } from "../design/Page";
import { showCall } from "../queue/store";
import { goTo } from "../shell/store";
import { indentJson } from "../text/json";
import { useReply } from "../useReply";

const DOCUMENTS = [
  ["entry", "Entry"],
  ["decision", "Decision"],
  ["write_back", "Write-back"],
] as const;

function Documents({ id }: { id: CallId }) {
  const { reply, error, stale } = useReply("documents", { id });
  const [wanted, setWanted] = useState<(typeof DOCUMENTS)[number][0]>();
  if (stale) return null;
  if (!reply) return <FailureNotice why={error} />;
  const shown = wanted ?? (reply.entry || !reply.write_back ? "entry" : "write_back");
  const text = reply[shown];
  const missing = reply.entry
    ? "There is none while the call waits."
    : "There is none, since this call was never held for a person.";
  return (
    <Section title="Documents">
      <Segmented label="Document" value={shown} options={DOCUMENTS} onChange={setWanted} />
      {text ? (
        <div className="framed" data-document={shown}>
          <CodeText key={shown} text={indentJson(text)} />
        </div>
      ) : (
        <p className="hint">{missing}</p>
      )}
    </Section>
  );
}

export function PastCall({
  id,
  back,
  onOpen,
}: {
  id: CallId;
  back: ReactNode;
  onOpen: (id: CallId) => void;
}) {
  const { call, error } = useCall(id);
  if (!call) return error && <UnreadableCall why={error} lead={back} />;
  const answer = () => {
    goTo("queue");
    void showCall(call.row.id);
  };
  return (
    <>
      <CallView call={call} lead={back} onOpen={onOpen}>
        <Documents key={`${call.row.standing} ${call.delivery?.state}`} id={call.row.id} />
      </CallView>
      {call.row.standing === "waiting" && (
        <footer className="actions">
          <Button icon={Inbox} onClick={answer}>
            Answer it in the queue
          </Button>
        </footer>
      )}
    </>
  );
}
