import "../keys/keys.css";

import { Command as Menu } from "cmdk";
import { Check, CornerLeftUp, FileText, Folder as FolderIcon, type LucideIcon } from "lucide-react";
import { useState } from "react";

import type { Folder } from "../../generated/Folder";
import { Modal } from "../design/Dialog";
import { FailureNotice } from "../design/Failure";
import { number } from "../text/format";
import { Text } from "../text/Text";
import { useReply } from "../useReply";

interface Props {
  title: string;
  start: string;
  takesFolders: boolean;
  onPick: (path: string) => void;
  onClose: () => void;
}

interface Offer {
  icon: LucideIcon;
  name: string;
  path: string;
  /** It is looked into rather than picked. */
  opens: boolean;
}

function offersIn({ path, parent, entries }: Folder, takesFolders: boolean): Offer[] {
  const offers = entries.map(({ name, path, is_folder }) => ({
    icon: is_folder ? FolderIcon : FileText,
    name,
    path,
    opens: is_folder,
  }));
  if (path && takesFolders) offers.unshift({ icon: Check, name: "Use this folder", path, opens: false });
  if (path && parent) offers.push({ icon: CornerLeftUp, name: "Go up", path: parent, opens: true });
  return offers;
}

/** A path to type, paste or browse to. The web view's own dialog gives no path, and takes no folder. */
export function PathPicker({ title, start, takesFolders, onPick, onClose }: Props) {
  const [path, setPath] = useState(start);
  const { reply, error, stale } = useReply("list_folder", { path });
  const [marked, setMarked] = useState<{ among?: Folder; value: string }>();
  const offers = reply ? offersIn(reply, takesFolders) : [];
  return (
    <Modal title={title} className="palette" onClose={onClose}>
      <h2 className="picker-title">{title}</h2>
      <Menu
        label="Path"
        loop
        vimBindings={false}
        shouldFilter={false}
        value={marked && marked.among === reply ? marked.value : "0"}
        onValueChange={(value) => setMarked({ among: reply, value })}
        onKeyDown={(event) => {
          // A path that was pasted and entered at once means itself, whatever the list still shows.
          if (event.key !== "Enter" || !stale) return;
          event.preventDefault();
          onPick(path);
        }}
      >
        <Menu.Input
          placeholder="~/sessions"
          value={path}
          onValueChange={setPath}
          onFocus={({ target }) => target.setSelectionRange(path.length, path.length)}
          data-autofocus
        />
        {/* A click leaves the cursor in the path. */}
        <Menu.List label="In this folder" aria-busy={stale} onMouseDown={(event) => event.preventDefault()}>
          {offers.map(({ icon: Icon, name, path, opens }, index) => (
            <Menu.Item key={index} value={String(index)} onSelect={() => (opens ? setPath : onPick)(path)}>
              <Icon aria-hidden className="faint" />
              <span className="grow truncate">
                <Text>{name}</Text>
              </span>
            </Menu.Item>
          ))}
        </Menu.List>
      </Menu>
      <div className="picker-note hint">
        <FailureNotice why={error} />
        {reply && offers.length === 0 && "Nothing here has that name."}
        {!!reply?.more && `${number(reply.more)} more. Type a part of the name.`}
      </div>
    </Modal>
  );
}
