import { useState } from "react";

import type { TeamPolicyTrial } from "../../generated/TeamPolicyTrial";
import { Button } from "../design/Button";
import { FailureNotice } from "../design/Failure";
import { Notice } from "../design/Notice";
import { Section } from "../design/Page";
import { messageOf, toast } from "../design/toast";
import { count, number } from "../text/format";
import { Text } from "../text/Text";
import { request } from "../transport";
import { useReply } from "../useReply";

function Effect({ trial }: { trial: TeamPolicyTrial }) {
  const { calls, changed, loosened, denied_now_allowed, examples } = trial;
  return (
    <Notice tone={loosened > 0 ? "ask" : "neutral"}>
      Of the team's {count(calls, "past call")}, {number(changed)} would change and {number(loosened)} be
      loosened.{" "}
      {denied_now_allowed > 0 && (
        <strong>It would allow {number(denied_now_allowed)} that a person denied.</strong>
      )}
      {examples.map(({ from, to, tool, gist }, index) => (
        <div key={index} className="policy-change">
          {from} → {to}{" "}
          <code>
            <Text>{`${tool} ${gist}`}</Text>
          </code>
        </div>
      ))}
    </Notice>
  );
}

/** A change goes in force only after its effect on the team's history has been shown. */
export function TeamPolicy({ isAdmin, onChange }: { isAdmin: boolean; onChange: () => void }) {
  const { reply, error, reload } = useReply("team_policy", {});
  const [draft, setDraft] = useState<string>();
  const [tried, setTried] = useState<{ text: string; trial: TeamPolicyTrial }>();
  const [failure, setFailure] = useState<string>();
  if (!reply) return <FailureNotice why={error} />;
  const trial = tried?.text === draft ? tried?.trial : undefined;

  async function advance(text: string) {
    setFailure(undefined);
    setTried(undefined);
    if (!trial) return setTried({ text, trial: await request("team_try_policy", { text }) });
    const version = await request("team_push_policy", { text, replaces: trial.replaces });
    toast(`Version ${version} is the team's policy.`, "allow");
    setDraft(undefined);
    reload();
    onChange();
  }

  return (
    <Section title="The team's policy">
      <textarea
        className="input team-policy"
        aria-label="The team's policy"
        rows={12}
        wrap="off"
        spellCheck={false}
        readOnly={!isAdmin}
        value={draft ?? reply.text}
        onChange={(event) => setDraft(event.target.value)}
      />
      <FailureNotice why={failure} />
      {trial && <Effect trial={trial} />}
      {draft !== undefined && (
        <div className="inline">
          <Button
            key={String(!trial)}
            variant={trial ? "primary" : "plain"}
            onClick={({ detail }) =>
              detail < 2 && void advance(draft).catch((error) => setFailure(messageOf(error)))
            }
          >
            {trial ? `Put version ${trial.version} in force` : "Show its effect"}
          </Button>
          <Button variant="quiet" onClick={() => setDraft(undefined)}>
            Discard
          </Button>
        </div>
      )}
    </Section>
  );
}
