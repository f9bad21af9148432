import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

import { Keys } from "./Keys";

interface ButtonProps extends ComponentProps<"button"> {
  variant?: "plain" | "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** The key that does the same, such as `A` or `Ctrl+Enter`. */
  shortcut?: string;
}

export function Button({
  variant = "plain",
  icon: Icon,
  shortcut,
  className = "",
  children,
  ...rest
}: ButtonProps) {
  return (
    <button
      type="button"
      className={`button ${variant} ${className}`}
      aria-keyshortcuts={shortcut?.replace("Ctrl", "Control")}
      {...rest}
    >
      {Icon && <Icon aria-hidden />}
      {children}
      {shortcut && <Keys keys={shortcut} decorative />}
    </button>
  );
}

interface IconButtonProps extends ComponentProps<"button"> {
  icon: LucideIcon;
  label: string;
}

export function IconButton({ label, className = "", ...rest }: IconButtonProps) {
  return (
    <Button variant="quiet" className={`icon ${className}`} aria-label={label} title={label} {...rest} />
  );
}
