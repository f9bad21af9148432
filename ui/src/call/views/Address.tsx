import { Globe } from "lucide-react";

import { Notice } from "../../design/Notice";
import { Text } from "../../text/Text";
import { CodeText } from "../Code";

function parse(address: string): URL | undefined {
  try {
    return new URL(address);
  } catch {
    return undefined;
  }
}

function warnings(url: URL | undefined): string[] {
  if (!url) return ["This is not a valid address, so its host is unknown."];
  return [
    (url.username || url.password) && "What stands before the @ is a user name, not the host.",
    /(^|\.)xn--/.test(url.hostname) && "The host has letters outside ASCII, which can imitate another name.",
    url.protocol === "http:" && "The connection is not encrypted.",
    !/^https?:$/.test(url.protocol) && "This is not a web address.",
  ].filter((warning) => typeof warning === "string" && warning !== "") as string[];
}

/** An address under the host that a client would really contact. */
export function Address({ address }: { address: string }) {
  const url = parse(address);
  return (
    <>
      <div className="framed">
        {url?.host && (
          <div className="frame-title">
            <Globe aria-hidden />
            <span className="faint">Host</span>
            <strong className="grow host">
              <Text>{url.host}</Text>
            </strong>
          </div>
        )}
        <CodeText text={address} rows={10} />
      </div>
      {warnings(url).map((warning) => (
        <Notice key={warning} tone="ask">
          {warning}
        </Notice>
      ))}
    </>
  );
}
