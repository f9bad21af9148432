import { CircleAlert } from "lucide-react";
import type { ReactNode } from "react";

import { Text } from "../text/Text";
import { Notice } from "./Notice";
import { Empty } from "./Page";

/** Says why something failed, and nothing while there is no `why`. */
export function FailureNotice({ why }: { why: string | undefined }) {
  if (why === undefined) return null;
  return (
    <div role="alert">
      <Notice tone="deny">
        <Text>{why}</Text>
      </Notice>
    </div>
  );
}

/** Stands in for a pane that cannot be shown. The children are ways on from here. */
export function FailedPane({ title, why, children }: { title: string; why: string; children?: ReactNode }) {
  return (
    <Empty icon={CircleAlert} title={title}>
      <div className="stack failure" role="alert">
        <p className="sentence">
          <Text>{why}</Text>
        </p>
        {children}
      </div>
    </Empty>
  );
}
