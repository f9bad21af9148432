import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";

import { nameOfKey } from "../keys/commands";
import { endsStrayText } from "../keys/typing";
import { visible } from "../text/Text";
import { IconButton } from "./Button";
import { useModals } from "./modals";
import { Toasts } from "./toast";

interface ModalProps {
  title: string;
  onClose: () => void;
  /** What Ctrl+Enter does. */
  onConfirm?: () => void;
  className?: string;
  children: ReactNode;
}

/**
 * A modal, open for as long as it is rendered. It switches off the keys of the screen behind it.
 * Focus starts on the element marked `data-autofocus`, else on the body, which keys scroll and where Enter does nothing.
 */
export function Modal({ title, onClose, onConfirm, className = "", children }: ModalProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    const find = (selector: string) => dialog?.querySelector<HTMLElement>(selector);
    (find("[data-autofocus]") ?? find(".dialog-body"))?.focus();
    useModals.setState(({ open }) => ({ open: [...open, id] }));
    return () => {
      dialog?.close();
      useModals.setState(({ open }) => ({ open: open.filter((other) => other !== id) }));
    };
  }, [id]);
  return (
    <dialog
      ref={ref}
      className={`dialog ${className}`}
      aria-label={visible(title)}
      tabIndex={-1}
      onCancel={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onClose();
      }}
      onKeyDown={(event) => {
        if (!onConfirm || nameOfKey(event.nativeEvent) !== "Ctrl+Enter") return;
        event.preventDefault();
        if (!event.repeat && !endsStrayText()) onConfirm();
      }}
      onMouseDown={(event) => event.target === event.currentTarget && onClose()}
    >
      {children}
      <Toasts modal={id} />
    </dialog>
  );
}

interface DialogProps extends ModalProps {
  wide?: boolean;
  footer?: ReactNode;
}

export function Dialog({ wide, footer, className = "", children, ...rest }: DialogProps) {
  const { title, onClose } = rest;
  return (
    <Modal {...rest} className={wide ? `wide ${className}` : className}>
      <div className="bar">
        <h2 className="grow truncate">{visible(title)}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </div>
      <div className="dialog-body stack" tabIndex={0}>
        {children}
      </div>
      {footer && <div className="dialog-footer">{footer}</div>}
    </Modal>
  );
}
