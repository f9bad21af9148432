import { ArrowLeft } from "lucide-react";

import { IconButton } from "../design/Button";

/** For a window so narrow that the list and the call take turns. */
export function Back({ onClick }: { onClick: () => void }) {
  return <IconButton icon={ArrowLeft} label="Back to the list" className="narrow-only" onClick={onClick} />;
}
