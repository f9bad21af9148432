import "./team.css";

import { useState } from "react";

import type { TeamSeat } from "../../generated/TeamSeat";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { FailureNotice } from "../design/Failure";
import { CardRow, Page, Section } from "../design/Page";
import { messageOf, toastError } from "../design/toast";
import { useShell } from "../shell/store";
import { Text } from "../text/Text";
import { Ago } from "../text/time";
import { request } from "../transport";
import { useReply } from "../useReply";
import { isInBrowser, signOut } from "./browser";
import { Join } from "./Join";
import { Members } from "./Members";
import { personOf } from "./review";
import { SignIn } from "./SignIn";
import { TeamPolicy } from "./TeamPolicy";

function Leave() {
  const [isAsking, setAsking] = useState(false);
  const [failure, setFailure] = useState<string>();
  const leave = () =>
    void request("team_leave", { force: failure !== undefined }).catch((error) =>
      setFailure(messageOf(error)),
    );
  return (
    <>
      <Button onClick={() => setAsking(true)}>Leave</Button>
      {isAsking && (
        <Dialog
          title="Leave the team?"
          onClose={() => setAsking(false)}
          footer={
            <Button variant="danger" onClick={leave}>
              {failure ? "Leave anyway" : "Leave"}
            </Button>
          }
        >
          <p>This machine's waiting calls are withdrawn, and joining again takes a new invite.</p>
          <FailureNotice why={failure} />
        </Dialog>
      )}
    </>
  );
}

function Seat({ seat }: { seat: TeamSeat }) {
  const which = seat.projects.length > 0 ? seat.projects.join(", ") : "all projects";
  const sent = seat.is_joined ? ` Held calls and the log go there for ${which}.` : "";
  return (
    <Section title="Shared desk">
      <div className="card">
        <CardRow
          title={<Text>{seat.url}</Text>}
          hint={<Text>{`You are ${personOf(seat.actor)}, with the role ${seat.role}.${sent}`}</Text>}
        >
          {seat.is_joined && <Leave />}
          {isInBrowser && <Button onClick={() => void signOut().catch(toastError)}>Sign out</Button>}
        </CardRow>
        {!isInBrowser && seat.role !== "agent" && <SignIn />}
      </div>
    </Section>
  );
}

function History() {
  const { reply, error } = useReply("team_history", {});
  if (!reply?.length) return <FailureNotice why={error} />;
  return (
    <Section title="Changes">
      <div className="card">
        {reply.slice(0, 30).map(({ at, actor, what, policy_version }, index) => (
          <div key={index} className="card-row">
            <span className="grow">
              <Text>{`${personOf(actor)} ${what}${policy_version ? ` (version ${policy_version})` : ""}`}</Text>
            </span>
            <span className="hint">
              <Ago timestamp={at} />
            </span>
          </div>
        ))}
      </div>
    </Section>
  );
}

export default function TeamScreen() {
  const seat = useShell((state) => state.status?.team);
  const [changes, setChanges] = useState(0);
  const noteChange = () => setChanges((count) => count + 1);
  return (
    <Page title="Team">
      {seat ? <Seat seat={seat} /> : <Join />}
      {seat && seat.role !== "agent" && (
        <>
          <Members isAdmin={seat.role === "admin"} onChange={noteChange} />
          <TeamPolicy isAdmin={seat.role === "admin"} onChange={noteChange} />
          <History key={changes} />
        </>
      )}
    </Page>
  );
}
