// The desktop app on a reviewer's machine.
import assert from "node:assert/strict";
import test from "node:test";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { Member, SharedDesk } from "./team.mjs";

const open = useDesktop();

test("the window joins, and shows the team's calls beside its own", async (t) => {
  const desk = await SharedDesk.open(t);
  const [dev, bob, ann] = [await desk.member("dev", "agent"), await desk.member("bob", "reviewer"), new Member(t)];
  const work = join(ann.root, "work");
  mkdirSync(work);
  const own = ann.ask("own", "make private");
  await ann.pending("own");
  const window = await open(ann);
  await window.goTo("Team");
  await window.fill("Invite", await desk.ok("team", "invite", "ann", "--role", "reviewer"));
  await window.fill("Only these folders, one per line", work);
  await window.button("Join");
  await window.find(".card-row", "You are ann, with the role reviewer.");
  await window.button("Show a QR code");
  await window.find("svg.qr-code");
  await window.screenshot("team-sign-in");
  await window.press("Escape");
  await window.gone("svg.qr-code");
  await window.checkAccessibility();

  await window.goTo("Queue");
  const theirs = dev.ask("theirs", "deploy production");
  await window.find("[role=option]", "dev on dev-laptop");
  await window.select("deploy production");
  const { id } = await bob.pending("theirs");
  await until("Ann among the viewers", async () => {
    const viewers = await desk.http("POST", "/v1/ops/team_viewing", { token: bob.token, body: { approval_id: id } });
    return viewers.body.includes("user:ann");
  });
  await bob.ok("approve", id);
  await window.find(".notice", "Approved by bob.");
  await window.armed();
  await window.screenshot("team-queue");
  await window.button("Approve");
  assert.equal((await theirs.answer).effect, "allow");
  const { decision, context } = await desk.show(id);
  assert.deepEqual([decision.actor, context.channel], ["user:ann", "window"]);

  await desk.kill();
  await window.find(".notice", "cannot be reached");
  await window.shown("make private");
  await window.armed();
  await window.button("Approve");
  assert.equal((await own.answer).effect, "allow");
});
