import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import { MenuButton } from "../shell/MenuButton";

interface Titled {
  title: string;
  actions?: ReactNode;
  children?: ReactNode;
}

/** A screen under its title bar: one scrolling column, or with `fill` whatever layout the children bring. */
export function Page({ title, actions, fill, children }: Titled & { fill?: boolean }) {
  return (
    <div className="page">
      <header className="bar">
        <MenuButton />
        <h1 className="grow truncate">{title}</h1>
        {actions}
      </header>
      {fill ? (
        children
      ) : (
        <div className="page-scroll">
          <div className="page-column">{children}</div>
        </div>
      )}
    </div>
  );
}

export function Section({ title, actions, children }: Titled) {
  return (
    <section className="section">
      <header>
        <h2>{title}</h2>
        {actions}
      </header>
      {children}
    </section>
  );
}

/** One line of a `.card`: what it is on the left, its controls on the right. */
export function CardRow({
  title,
  hint,
  children,
}: {
  title: ReactNode;
  hint?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <div className="card-row">
      <div className="grow">
        <div className="title">{title}</div>
        {hint && <div className="hint">{hint}</div>}
      </div>
      {children}
    </div>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon aria-hidden />
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}
