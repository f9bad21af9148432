import "../call/call.css";

import { Copy } from "lucide-react";

import type { HostedOversight } from "../../generated/HostedOversight";
import type { ToolPermission } from "../../generated/ToolPermission";
import { CodeText } from "../call/Code";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { FailureNotice } from "../design/Failure";
import { Badge, Notice, type Tone } from "../design/Notice";
import { Section } from "../design/Page";
import { toast, toastError } from "../design/toast";
import { toolLabel } from "../text/format";
import { Text, visible } from "../text/Text";

const PERMISSIONS: Record<ToolPermission, [label: string, tone: Tone, meaning: string]> = {
  asks: ["Asks", "allow", "Meets your policy"],
  auto: ["Auto", "ask", "The platform decides, and asks only if it cannot"],
  runs: ["Runs", "ask", "Always allowed, so no rule can stop it"],
  unknown: ["Unknown", "ask", "Its permission policy is new to Sayso"],
  disabled: ["Off", "neutral", "The agent cannot use it"],
};

function Agent({ agent }: { agent: HostedOversight }) {
  const copy = () =>
    void navigator.clipboard.writeText(agent.mended).then(() => toast("Copied."), toastError);
  return (
    <Section title={visible(agent.agent)}>
      {agent.gaps.map((gap) => (
        <Notice key={gap.summary} tone="ask">
          <Text>{gap.summary}</Text>
        </Notice>
      ))}
      <table className="agent-tools" aria-label={`The tools of ${visible(agent.agent)}`}>
        <tbody>
          {agent.tools.map(({ tool, permission }) => (
            <tr key={tool}>
              <th scope="row">
                <Text>{toolLabel(tool).replace(/ · \*$/, " · any other tool")}</Text>
              </th>
              <td>
                <Badge tone={PERMISSIONS[permission][1]}>{PERMISSIONS[permission][0]}</Badge>
              </td>
              <td className="hint">{PERMISSIONS[permission][2]}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {agent.gaps.length > 0 && (
        <>
          <div className="mend">
            <p className="grow">
              To mend this, give the agent this block and apply it. Sessions that already run keep their old
              tools.
            </p>
            <Button icon={Copy} onClick={copy}>
              Copy
            </Button>
          </div>
          <div className="mended">
            <CodeText text={agent.mended.trimEnd()} rows={60} />
          </div>
        </>
      )}
    </Section>
  );
}

interface Props {
  title: string;
  agents?: HostedOversight[];
  error?: string;
  onClose: () => void;
}

/** What each agent's own configuration does with each tool, and which rules that puts out of reach. */
export function AgentTools({ title, agents, error, onClose }: Props) {
  return (
    <Dialog wide title={title} onClose={onClose}>
      <FailureNotice why={error} />
      {error === undefined && !agents?.length && (
        <p className="soft">{agents ? "It has no session yet." : "Reading the agents…"}</p>
      )}
      {agents?.map((agent, index) => (
        <Agent key={index} agent={agent} />
      ))}
    </Dialog>
  );
}
