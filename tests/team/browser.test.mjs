// The shared desk's page in real Chromium, at a phone's size.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { join } from "node:path";
import test from "node:test";
import { chromium } from "playwright-core";
import { until } from "../support/sayso.mjs";
import { SharedDesk, teamPolicy } from "./team.mjs";

const PHONE = { viewport: { width: 390, height: 780 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true };

/** Returns a function that opens an address on a new phone. */
async function phones(desk) {
  const key = createHash("sha256").update(desk.certificate.publicKey.export({ type: "spki", format: "der" })).digest("base64");
  const args = [`--ignore-certificate-errors-spki-list=${key}`];
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium", args, env: desk.env });
  desk.onEnd(() => browser.close());
  return async (url) => {
    const page = await (await browser.newContext(PHONE)).newPage();
    page.faults = [];
    page.on("pageerror", (error) => page.faults.push(error.message));
    page.on("console", (message) => /Content.Security/i.test(message.text()) && page.faults.push(message.text()));
    page.setDefaultTimeout(60_000);
    await page.goto(url, { waitUntil: "commit" });
    return page;
  };
}

async function look(page, name) {
  assert.ok(await page.evaluate("document.documentElement.scrollWidth <= 390"), `${name} is wider than the phone`);
  if (process.env.SAYSO_SCREENSHOTS) await page.screenshot({ path: join(process.env.SAYSO_SCREENSHOTS, `phone-${name}.png`) });
}

test("a reviewer signs in on a phone and denies a call with a message", async (t) => {
  const desk = await SharedDesk.open(t);
  const [dev, ann, bob] = await Promise.all([desk.member("dev", "agent"), desk.member("ann", "reviewer"), desk.member("bob", "reviewer")]);
  const open = await phones(desk);
  const link = await ann.ok("team", "sign-in");
  const page = await open(link);
  await page.getByText("Nothing waits for you").first().waitFor();
  assert.equal(page.url(), `${desk.url}/`);
  assert.equal(await page.evaluate("document.cookie"), "");

  const call = dev.ask("p1", "deploy production '<img src=x onerror=alert(1)>'");
  const row = page.getByRole("option").filter({ hasText: "dev on dev-laptop" });
  await row.waitFor();
  await look(page, "queue");
  await row.tap();

  const { id } = await bob.pending("p1");
  const bobs = await open(await bob.ok("team", "sign-in"));
  await bobs.getByRole("option").first().waitFor();
  await bobs.goto(`${desk.url}/#call=${(await desk.show(id)).context.call}`);
  await page.getByText("Also open: bob").waitFor();
  await bobs.getByRole("button", { name: "Approve", exact: true }).tap();
  await bobs.getByRole("option").filter({ hasText: "1 of 2" }).tap();
  await bobs.getByText("You have approved it.").waitFor();
  await page.getByText("1 of 2 approvals. Approved by bob.").waitFor();
  await look(page, "call");

  await page.getByRole("button", { name: "Deny" }).tap();
  await page.getByLabel("Message for the agent").fill("Wait for the release window.");
  await look(page, "denial");
  await page.getByRole("button", { name: "Deny" }).tap();
  assert.match((await call.answer).message, /Wait for the release window\./);
  const { decision, context } = await desk.show(id);
  assert.deepEqual([decision.actor, context.channel], ["user:ann", "browser"]);

  const second = await open(link);
  await second.getByText("this link was used already").waitFor();
  await look(second, "sign-in");
  await desk.kill();
  await page.getByText("The shared desk cannot be reached.").first().waitFor();
  await desk.serve();
  await page.getByText("The queue is out of date.").waitFor({ state: "detached" });
  await desk.ok("team", "revoke", "ann");
  await page.getByRole("heading", { name: "Sign in to Sayso" }).waitFor();
  assert.deepEqual([...page.faults, ...bobs.faults], []);
});

test("an admin changes the policy after seeing its effect, and another site can neither frame nor ask", async (t) => {
  const desk = await SharedDesk.open(t);
  const dev = await desk.member("dev", "agent");
  await dev.ask("w1", "wipe cache").answer;
  dev.ask("p1", "git push origin");
  const { id } = await desk.pending("p1");
  const page = await (await phones(desk))(await desk.ok("team", "sign-in"));
  await page.getByRole("button", { name: "Screens and sessions" }).tap();
  await page.getByRole("button", { name: /^History/ }).tap();
  await page.getByText("wipe cache").first().waitFor();
  await look(page, "history");
  await page.getByRole("button", { name: "Screens and sessions" }).tap();
  await page.getByRole("button", { name: /^Team/ }).tap();
  await page.getByRole("textbox", { name: "The team's policy" }).fill(JSON.stringify(teamPolicy([]), null, 2));
  await page.getByRole("button", { name: "Show its effect" }).tap();
  await page.getByText("2 past calls, 2 would change and 2 be loosened").waitFor();
  await look(page, "team");
  await page.getByRole("button", { name: "Put version 2 in force" }).tap();
  await page.getByText("set the policy (version 2)").waitFor();

  const site = http.createServer((_, reply) => reply.setHeader("content-type", "text/html").end(`<iframe src="${desk.url}/"></iframe>`));
  t.after(() => site.close().closeAllConnections());
  await once(site.listen(0, "127.0.0.1"), "listening");
  const refusals = [];
  page.on("requestfailed", (request) => refusals.push(`${request.url()} ${request.failure().errorText}`));
  await page.goto(`http://127.0.0.1:${site.address().port}/`);
  await until("the frame's refusal", () => refusals.includes(`${desk.url}/ net::ERR_BLOCKED_BY_RESPONSE`));
  const forged = { method: "POST", mode: "no-cors", credentials: "include", body: '{"outcome":"allow"}' };
  await page.evaluate(([url, request]) => fetch(url, request).then(String, String), [`${desk.url}/v1/calls/${id}/decision`, forged]);
  assert.equal((await desk.show(id)).approval.status, "pending");
});
