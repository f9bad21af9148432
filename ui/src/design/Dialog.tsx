import { X } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef } from "react";

import { IconButton } from "./Button";

interface ModalProps {
  title: string;
  onClose: () => void;
  className?: string;
  children: ReactNode;
}

/**
 * A modal, open for as long as it is rendered. It switches off the keys of the screen behind it.
 * Focus starts on the element marked `data-autofocus`, else on the dialog itself, where Enter does nothing.
 */
export function Modal({ title, onClose, className = "", children }: ModalProps) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    (dialog?.querySelector<HTMLElement>("[data-autofocus]") ?? dialog)?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      className={`dialog ${className}`}
      aria-label={title}
      tabIndex={-1}
      onCancel={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onClose();
      }}
      onMouseDown={(event) => event.target === event.currentTarget && onClose()}
    >
      {children}
    </dialog>
  );
}

interface DialogProps extends Omit<ModalProps, "className"> {
  wide?: boolean;
  footer?: ReactNode;
}

export function Dialog({ title, onClose, wide, footer, children }: DialogProps) {
  return (
    <Modal title={title} onClose={onClose} className={wide ? "wide" : ""}>
      <div className="bar">
        <h2 className="grow truncate">{title}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </div>
      <div className="dialog-body stack" tabIndex={0}>
        {children}
      </div>
      {footer && <div className="dialog-footer">{footer}</div>}
    </Modal>
  );
}
