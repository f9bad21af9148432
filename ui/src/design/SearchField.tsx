import { Search } from "lucide-react";
import { useRef } from "react";

import { useCommands } from "../keys/commands";
import { Keys } from "./Keys";

interface Props {
  label: string;
  placeholder?: string;
  /** Where its command is listed. */
  group: string;
  value: string;
  onChange: (text: string) => void;
  /** Enter or the down arrow leads on to the results. */
  onLeave: () => void;
}

/** The search above a list. `/` enters it, and Escape clears it. */
export function SearchField({ label, placeholder = label, group, value, onChange, onLeave }: Props) {
  const field = useRef<HTMLInputElement>(null);
  function enter() {
    field.current?.focus();
    field.current?.select();
  }
  useCommands([{ title: "Search", group, keys: ["/"], run: enter }]);
  return (
    <label className="search">
      <Search aria-hidden />
      <input
        ref={field}
        aria-label={label}
        placeholder={placeholder}
        spellCheck={false}
        maxLength={300}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        onKeyDown={(event) => {
          if (event.nativeEvent.isComposing || !["Escape", "Enter", "ArrowDown"].includes(event.key)) return;
          event.preventDefault();
          event.currentTarget.blur();
          if (event.key === "Escape") onChange("");
          else onLeave();
        }}
      />
      <Keys keys="/" decorative />
    </label>
  );
}
