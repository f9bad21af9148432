import { useState } from "react";

import type { Invited } from "../../generated/Invited";
import type { Pass } from "../../generated/Pass";
import type { Role } from "../../generated/Role";
import { Button } from "../design/Button";
import { Confirm } from "../design/Confirm";
import { Dialog } from "../design/Dialog";
import { FailureNotice } from "../design/Failure";
import { Segmented, TextField } from "../design/Form";
import { Badge } from "../design/Notice";
import { CardRow, Section } from "../design/Page";
import { messageOf } from "../design/toast";
import { Text } from "../text/Text";
import { request } from "../transport";
import { useReply } from "../useReply";

const ROLES = [
  ["agent", "Agent"],
  ["reviewer", "Reviewer"],
  ["admin", "Admin"],
] as const;

const MAY: Record<Role, string> = {
  agent: "May send calls.",
  reviewer: "May also see and decide everybody's calls.",
  admin: "May also change the members and the policy.",
};

const PASSES: Record<Pass["kind"], string> = {
  invite: "an unused invite",
  machine: "a machine",
  key: "a key",
  sign_in_link: "an unused sign-in link",
  browser: "a browser",
};

function Invite({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState("");
  const [role, setRole] = useState<Role>("agent");
  const [invited, setInvited] = useState<Invited>();
  const [failure, setFailure] = useState<string>();
  const invite = () =>
    void request("team_invite", { name, role, is_key: false }).then(setInvited, (error) =>
      setFailure(messageOf(error)),
    );
  if (invited) {
    return (
      <Dialog title={`Invite for ${invited.name}`} onClose={onClose}>
        <TextField
          label="Invite"
          readOnly
          value={invited.invite}
          onFocus={(event) => event.target.select()}
          hint="It joins one machine within a day, and is not shown again."
        />
      </Dialog>
    );
  }
  const footer = (
    <Button variant="primary" disabled={!name.trim()} onClick={invite}>
      Make the invite
    </Button>
  );
  return (
    <Dialog title="Invite a member" onClose={onClose} footer={footer}>
      <TextField
        label="Name"
        data-autofocus
        value={name}
        onChange={(event) => setName(event.target.value)}
        hint="Give one person the same name for each of their machines, or they count twice in a quorum."
      />
      <Segmented label="Role" value={role} options={ROLES} onChange={setRole} />
      <p className="hint">{MAY[role]}</p>
      <FailureNotice why={failure} />
    </Dialog>
  );
}

export function Members({ isAdmin, onChange }: { isAdmin: boolean; onChange: () => void }) {
  const { reply, error, reload } = useReply("team_members", {});
  const [isInviting, setInviting] = useState(false);
  const [revoking, setRevoking] = useState<string>();
  function close() {
    setInviting(false);
    setRevoking(undefined);
    reload();
    onChange();
  }
  return (
    <Section
      title="Members"
      actions={
        isAdmin && (
          <Button variant="quiet" onClick={() => setInviting(true)}>
            Invite
          </Button>
        )
      }
    >
      <FailureNotice why={error} />
      <div className="card" hidden={!reply?.length}>
        {reply?.map(({ name, role, passes }) => (
          <CardRow
            key={name}
            title={<Text>{name}</Text>}
            hint={<Text>{passes.map((pass) => pass.machine ?? PASSES[pass.kind]).join(", ")}</Text>}
          >
            <Badge>{role}</Badge>
            {isAdmin && (
              <Button aria-label={`Revoke ${name}`} onClick={() => setRevoking(name)}>
                Revoke
              </Button>
            )}
          </CardRow>
        ))}
      </div>
      {isInviting && <Invite onClose={close} />}
      {revoking && (
        <Confirm
          title={`Revoke ${revoking}?`}
          verb="Revoke"
          onConfirm={() => request("team_revoke", { name: revoking })}
          onClose={close}
        >
          All their tokens stop working at once, and their waiting calls are withdrawn.
        </Confirm>
      )}
    </Section>
  );
}
