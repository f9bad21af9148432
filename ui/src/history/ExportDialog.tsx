import { useState } from "react";

import type { ExportFormat } from "../../generated/ExportFormat";
import type { LogFilter } from "../../generated/LogFilter";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { Segmented, Switch } from "../design/Form";
import { Notice, type Tone } from "../design/Notice";
import { CardRow } from "../design/Page";
import { messageOf } from "../design/toast";
import { count } from "../text/format";
import { Text } from "../text/Text";
import { request } from "../transport";

const FORMATS = [
  ["jsonl", "JSON Lines"],
  ["csv", "CSV"],
] as const;

export function ExportDialog({ filter, onClose }: { filter: LogFilter; onClose: () => void }) {
  const [format, setFormat] = useState<ExportFormat>("jsonl");
  const [isMasked, setMasked] = useState(true);
  const [progress, setProgress] = useState<[Tone, string]>();

  function save() {
    setProgress(["neutral", "Writing…"]);
    request("export_history", { filter, format, unmasked: !isMasked }).then(
      ({ calls, path }) => setProgress(["allow", `Saved ${count(calls, "call")} to ${path}`]),
      (error) => setProgress(["deny", messageOf(error)]),
    );
  }
  const footer = (
    <>
      <Button variant="quiet" onClick={onClose}>
        Close
      </Button>
      <Button variant="primary" disabled={progress?.[0] === "neutral"} onClick={save}>
        Save to Downloads
      </Button>
    </>
  );
  return (
    <Dialog
      title={Object.keys(filter).length > 0 ? "Export the calls that match" : "Export all calls"}
      onClose={onClose}
      footer={footer}
    >
      <div className="card">
        <CardRow title="Format">
          <Segmented label="Format" value={format} options={FORMATS} onChange={setFormat} />
        </CardRow>
        <CardRow title="Mask secrets" hint="Hides what looks like a key, a token or a password.">
          <Switch label="Mask secrets" checked={isMasked} onChange={setMasked} />
        </CardRow>
      </div>
      <div role="status">
        {progress && (
          <Notice tone={progress[0]}>
            <Text>{progress[1]}</Text>
          </Notice>
        )}
      </div>
    </Dialog>
  );
}
