import "./remember.css";

import { KeyRound } from "lucide-react";
import { useEffect } from "react";

import type { Grant } from "../../generated/Grant";
import { EFFECTS } from "../call/effects";
import { Button } from "../design/Button";
import { FailedPane } from "../design/Failure";
import { Keys } from "../design/Keys";
import { Badge } from "../design/Notice";
import { CardRow, Empty, Page, Section } from "../design/Page";
import { toast, toastError } from "../design/toast";
import { useSessionNames } from "../queue/sessions";
import { usePermitted } from "../shell/store";
import { personOf } from "../team/review";
import { toolLabel } from "../text/format";
import { Text } from "../text/Text";
import { TimeLeft } from "../text/time";
import { request } from "../transport";
import { useReply } from "../useReply";

interface Rule {
  tool: string;
  input?: Record<string, Record<string, unknown>>;
  scope?: { project?: string };
}

function describe({ tool, input = {} }: Rule): string {
  const conditions = Object.entries(input).flatMap(([field, tests]) =>
    Object.entries(tests).map(([test, value]) =>
      ["runs", "path", "domain"].includes(test)
        ? [value].flat().join(", ")
        : `${field} ${test === "const" ? "=" : test} ${JSON.stringify(value)}`,
    ),
  );
  return `${toolLabel(tool)}: ${conditions.join(", ") || "any input"}`;
}

function GrantRow({ grant }: { grant: Grant }) {
  const nameOf = useSessionNames();
  const mayRevoke = usePermitted("revoke_grant");
  const { id, session, effect, actor } = grant;
  const rules = grant.rules as unknown as Rule[];
  const where = session
    ? `Session ${nameOf(`${session.source}:${session.id}`)}`
    : `Sessions in ${rules[0]?.scope?.project ?? "any project"}`;
  const title = (
    <div className="grant">
      <Badge {...EFFECTS[effect]}>{EFFECTS[effect].label}</Badge>
      <div className="grow">
        {rules.map((rule, index) => (
          <div key={index} className="mono">
            <Text>{describe(rule)}</Text>
          </div>
        ))}
        <div className="hint">
          <Text>{`${where} · given by ${personOf(actor)} · ${id}`}</Text>
        </div>
      </div>
    </div>
  );
  return (
    <CardRow title={title}>
      <span className="hint">
        <TimeLeft until={grant.expires_at} />
      </span>
      {mayRevoke && (
        <Button
          aria-label={`Revoke ${id}`}
          onClick={() => void request("revoke_grant", { id }).then(() => toast("Revoked."), toastError)}
        >
          Revoke
        </Button>
      )}
    </CardRow>
  );
}

export default function GrantsScreen() {
  const { reply: grants, error, reload } = useReply("grants", {}, { live: true });
  useEffect(() => {
    if (!grants?.length) return;
    const timer = setTimeout(
      reload,
      Math.min(...grants.map((grant) => Date.parse(grant.expires_at))) - Date.now() + 100,
    );
    return () => clearTimeout(timer);
  }, [grants, reload]);
  return (
    <Page title="Grants" fill={!grants?.length}>
      {error && <FailedPane title="The grants cannot be read" why={error} />}
      {grants?.length === 0 && (
        <Empty icon={KeyRound} title="No grant holds">
          Press <Keys keys="R" /> on a waiting call to answer others like it, for its session or for a time.
        </Empty>
      )}
      {!!grants?.length && (
        <Section title="In force">
          <div className="card">
            {grants.map((grant) => (
              <GrantRow key={grant.id} grant={grant} />
            ))}
          </div>
          <p className="hint">
            A grant lifts no deny and no ask rule. What you remembered for good is in the policy.
          </p>
        </Section>
      )}
    </Page>
  );
}
