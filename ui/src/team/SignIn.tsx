import { useState } from "react";

import type { SignInLink } from "../../generated/SignInLink";
import { Button } from "../design/Button";
import { Dialog } from "../design/Dialog";
import { TextField } from "../design/Form";
import { CardRow } from "../design/Page";
import { toastError } from "../design/toast";
import { TimeLeft } from "../text/time";
import { request } from "../transport";

const MARGIN = 4;

function QrCode({ rows }: { rows: string[] }) {
  const squares = rows.flatMap((row, y) =>
    [...row.matchAll(/1+/g)].map((run) => `M${run.index} ${y}h${run[0].length}v1H${run.index}z`),
  );
  const size = rows.length + 2 * MARGIN;
  return (
    <svg
      className="qr-code"
      role="img"
      aria-label="The link as a QR code"
      viewBox={`${-MARGIN} ${-MARGIN} ${size} ${size}`}
    >
      <path d={squares.join("")} />
    </svg>
  );
}

export function SignIn() {
  const [link, setLink] = useState<SignInLink>();
  return (
    <CardRow title="Review on a phone" hint="Signs one browser in as you, for a week.">
      <Button onClick={() => void request("team_sign_in", {}).then(setLink, toastError)}>
        Show a QR code
      </Button>
      {link && (
        <Dialog title="Sign a browser in" onClose={() => setLink(undefined)}>
          <QrCode rows={link.qr_code} />
          <TextField
            label="Or open this link"
            readOnly
            value={link.url}
            onFocus={(event) => event.target.select()}
            hint={
              <>
                It works once: <TimeLeft until={link.expires_at} />. If the browser does not know the
                certificate, compare its SHA-256 with <code>{link.fingerprint}</code>.
              </>
            }
          />
        </Dialog>
      )}
    </CardRow>
  );
}
