import "./keys.css";

import { Command as Menu } from "cmdk";
import { useState } from "react";
import { flushSync } from "react-dom";

import { Modal } from "../design/Dialog";
import { Keys } from "../design/Keys";
import { currentCommands } from "./commands";
import { byGroup } from "./KeyHelp";

export default function Palette({ onClose }: { onClose: () => void }) {
  const [commands] = useState(() =>
    currentCommands().filter((command) => !command.disabled && !command.keyOnly),
  );
  return (
    <Modal title="Commands" className="palette" onClose={onClose}>
      <Menu label="Commands" loop vimBindings={false}>
        <Menu.Input placeholder="Type a command…" data-autofocus />
        <Menu.List>
          <Menu.Empty>No command matches.</Menu.Empty>
          {byGroup(commands).map(([group, members]) => (
            <Menu.Group key={group} heading={group}>
              {members.map((command, index) => (
                <Menu.Item
                  key={index}
                  value={command.title}
                  onSelect={() => {
                    // Closing hands focus back, which must not undo a command that moves it.
                    flushSync(onClose);
                    command.run();
                  }}
                >
                  <span className="grow truncate">{command.title}</span>
                  {command.keys?.[0] && <Keys keys={command.keys[0]} />}
                </Menu.Item>
              ))}
            </Menu.Group>
          ))}
        </Menu.List>
      </Menu>
    </Modal>
  );
}
