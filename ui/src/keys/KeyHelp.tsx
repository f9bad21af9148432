import "./keys.css";

import { useState } from "react";

import { Dialog } from "../design/Dialog";
import { Keys } from "../design/Keys";
import { Section } from "../design/Page";
import { type Command, currentCommands } from "./commands";

/** Moving about comes first, so that a stray Enter in the palette answers nothing. */
const FIRST_GROUPS = ["Queue", "Answer", "Call"];

export function byGroup(commands: Command[]): [string, Command[]][] {
  const groups = new Map<string, Command[]>(FIRST_GROUPS.map((group) => [group, []]));
  for (const command of commands) groups.set(command.group, [...(groups.get(command.group) ?? []), command]);
  return [...groups].filter(([, members]) => members.length > 0);
}

export default function KeyHelp({ onClose }: { onClose: () => void }) {
  const [commands] = useState(() => {
    const withKeys = currentCommands().filter((command) => command.keys);
    return [...new Map(withKeys.map((command) => [command.title, command])).values()];
  });
  return (
    <Dialog title="Keys" wide onClose={onClose}>
      <div className="key-help">
        {byGroup(commands).map(([group, members]) => (
          <Section key={group} title={group}>
            <dl>
              {members.map((command) => (
                <div key={command.title} className="inline">
                  <dt className="grow">{command.title}</dt>
                  <dd className="inline">
                    {command.keys?.map((keys) => (
                      <Keys key={keys} keys={keys} />
                    ))}
                  </dd>
                </div>
              ))}
            </dl>
          </Section>
        ))}
      </div>
      <p className="hint">
        Approving takes one short press on its own. A held key, a letter among others, and a press in the
        first half second after the call changes do nothing.
      </p>
    </Dialog>
  );
}
