import { Check } from "lucide-react";
import { type ReactNode, type Ref, useRef } from "react";

import { Button } from "../design/Button";
import { endsStrayText, isDeliberate } from "../keys/typing";

interface Props {
  /** From `useArmed`. */
  armed: boolean;
  pressed?: boolean;
  shortcut?: string;
  onApprove: () => void;
  ref?: Ref<HTMLButtonElement>;
  children: ReactNode;
}

/** It takes a single click that began while it was armed, or a deliberate press of Enter or Space. */
export function ApproveButton({ armed, pressed, shortcut, onApprove, ref, children }: Props) {
  const wasArmed = useRef(false);
  return (
    <Button
      ref={ref}
      variant="primary"
      icon={Check}
      shortcut={shortcut}
      className={pressed ? "pressed" : ""}
      aria-disabled={!armed}
      data-approve
      onPointerDown={() => (wasArmed.current = armed)}
      // A screen reader's click has no pointer, and counts zero.
      onClick={({ detail }) => armed && (detail === 0 || (detail === 1 && wasArmed.current)) && onApprove()}
      onKeyUp={(event) => event.key === " " && event.preventDefault()}
      onKeyDown={(event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        // Ctrl+Enter is a dialog's.
        if (!armed || event.ctrlKey || event.metaKey) return;
        const button = event.currentTarget;
        void isDeliberate(event.nativeEvent).then((isAlone) => isAlone && !endsStrayText() && button.click());
      }}
    >
      {children}
    </Button>
  );
}
