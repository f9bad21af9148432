// Webhooks and metrics.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import test from "node:test";
import { until } from "../support/sayso.mjs";
import { heldCall, Member, SharedDesk } from "./team.mjs";

test("Slack and ntfy get a masked summary, and a link that decides nothing", async (t) => {
  const got = {};
  let failures = 1;
  const receiver = http.createServer(async (request, reply) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (request.url === "/ntfy" && failures-- > 0) return reply.writeHead(503).end();
    got[request.url] = { body, headers: request.headers };
    reply.end();
  });
  t.after(() => receiver.close().closeAllConnections());
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const hook = (format) => `[[team.webhooks]]\nurl = "http://127.0.0.1:${receiver.address().port}/${format}"\nformat = "${format}"\n`;
  const desk = await SharedDesk.open(t, { config: `${hook("slack")}${hook("ntfy")}token = "tk_1"\n` });
  const key = await desk.key("ann", "reviewer");
  const id = await desk.hold(key, heldCall(`API_TOKEN=hunter2 git push \`x\` <!channel>\nmore ${key}`));
  await until("both notices", () => got["/slack"] && got["/ntfy"]);

  const link = `${desk.url}/#call=${(await desk.show(id)).context.call}`;
  const summary = "`ann on runner: Bash API_TOKEN=•••• git push ˋxˋ &lt;!channel&gt;⏎more ••••`";
  assert.equal(JSON.parse(got["/slack"].body).text, `A call waits for review\n${summary}\n<${link}|Open in Sayso>`);
  const { body, headers } = got["/ntfy"];
  assert.deepEqual([body, headers.click, headers.authorization], ["ann on runner: Bash API_TOKEN=•••• git push `x` <!channel>⏎more ••••", link, "Bearer tk_1"]);
  await desk.http("GET", link.slice(desk.url.length), { headers: await desk.browser(key) });
  assert.equal((await desk.show(id)).approval.status, "pending");
});

test("a misspelt webhook stops the server from starting", async (t) => {
  const machine = new Member(t);
  writeFileSync(join(machine.saysoHome, "config.toml"), '[[team.webhooks]]\nurl = "https://127.0.0.1:1"\nformat = "slak"\n');
  await machine.fails(["serve", "--listen", "127.0.0.1:0"], /config\.toml.*slak/);
});

test("the metrics count calls and streams", async (t) => {
  const desk = await SharedDesk.open(t);
  const token = await desk.key("ci", "agent");
  const stream = await desk.events(token);
  const [id] = [await desk.hold(token), await desk.hold(token)];
  await until("both calls", () => stream.calls.length >= 2);
  await desk.ok("deny", id);
  await until("the denial", () => stream.calls.some((call) => call.entry.ending));
  const lines = (await desk.http("GET", "/metrics", { token })).body.split("\n");
  for (const line of ["calls_waiting 1", "calls_held_total 2", 'calls_ended_total{status="denied"} 1', 'streams{role="agent"} 1']) {
    assert.ok(lines.includes(`sayso_${line}`), line);
  }
});
