// Keys, and what a connection says about itself.
import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, test } from "node:test";

import { ManagedServer } from "../support/managed-server.mjs";
import { jsonLines, until } from "../support/sayso.mjs";
import { Hosted, filesWith, kill } from "./hosted.mjs";

async function diagnosis(machine) {
  const { stdout } = await machine.run(["doctor", "--json"]);
  return jsonLines(stdout).filter((finding) => finding.subject.startsWith("Hosted"));
}

describe("a connection", { concurrency: 3 }, () => {
  test("keeps its key in one file for the owner where there is no keychain, and out of every message", async (t) => {
    const machine = await Hosted.start(t);
    const { server } = machine;
    const session = server.addSession();
    const args = ["connect", "managed", "--json", "--base-url", `${server.url}/`, "--session", session.id, "--workspace", "wrkspc_1"];
    const connected = await machine.run(args, { input: ` ${server.key}\r\n` });
    const { connection, key_place } = JSON.parse(connected.stdout);
    const watcher = machine.start(["serve", "--verbose"]);
    await machine.pending(session.call("bash", { command: "ls" }));
    server.inject({ status: 401, message: `the key ${server.key} has expired`, times: Infinity });
    const { reason } = await machine.health("refused");
    const doctor = await diagnosis(machine);
    await kill(watcher);

    assert.match(reason, /the key \[key\] has expired/);
    assert.ok(!JSON.stringify([connected, watcher.output, doctor]).includes(server.key));
    assert.deepEqual(filesWith(machine.root, server.key), [key_place.path]);
    assert.equal(relative(machine.saysoHome, key_place.path), join("secrets", connection.id));
    assert.equal(statSync(key_place.path).mode & 0o777, 0o600);
    assert.ok(server.requests.every(({ headers }) => headers["anthropic-workspace-id"] === "wrkspc_1"));

    assert.equal((await machine.run(["disconnect", "managed"])).code, 0);
    assert.deepEqual([filesWith(machine.root, server.key), await machine.json(["connections"])], [[], []]);
  });

  test("is not saved with a wrong key, an unknown id or an unsafe URL", async (t) => {
    const machine = await Hosted.start(t);
    const { server } = machine;
    const attempts = [
      [["--all"], { key: "sk-wrong" }, /key is wrong or has expired/],
      [["--all"], { key: "" }, /no API key/],
      [["--all"], { key: "sk-\u0007" }, /characters that no key has/],
      [["--session", "sesn_typo"], {}, /session sesn_typo: not found/],
      [["--agent", "agent_typo"], {}, /agent agent_typo: not found/],
      [["--session", ".."], {}, /not an id/],
      [["--session", server.key], {}, /API key was given in place of an id/],
      [["--all"], { url: server.url.replace("http", "ftp") }, /must use HTTPS/],
      [["--all"], { url: server.url.replace("//", "//me:pw@") }, /no user name/],
      [["--all", "--agent", "a"], {}, /cannot be used with/],
      [[], {}, /required/],
    ];
    for (const [args, options, message] of attempts) {
      const { code, stderr } = await machine.tryConnect(args, options);
      assert.equal(code, 1, stderr);
      assert.match(stderr, message);
    }
    assert.deepEqual(await machine.json(["connections"]), []);
  });

  test("never takes its key along a redirect", async (t) => {
    const machine = await Hosted.start(t);
    const elsewhere = await ManagedServer.start();
    t.after(() => elsewhere.close());
    await machine.connect("--all");
    machine.server.inject({ status: 307, headers: { location: `${elsewhere.url}/v1/sessions` }, times: Infinity });
    machine.serve();
    assert.match((await machine.health("refused")).reason, /redirects/);
    assert.match((await machine.tryConnect(["--all"])).stderr, /redirects/);
    assert.deepEqual(elsewhere.requests, []);
  });

  test("says when its key expires, and goes on with a new one, losing no call and no answer", async (t) => {
    const machine = await Hosted.start(t);
    const session = machine.server.addSession();
    const id = session.call("bash", { command: "ls" });
    await machine.connect("--all");
    await machine.health("unwatched");
    assert.match((await diagnosis(machine))[0].remedy, /sayso serve/);
    const watcher = machine.serve();
    await machine.pending(id);
    await machine.caughtUp();
    assert.equal((await diagnosis(machine))[0].condition, "good");

    machine.server.key = "sk-ant-renewed";
    assert.match((await machine.health("refused")).reason, /expired/);
    await until("the watcher to say so", () => /ERROR.*Refused.*expired/.test(watcher.output.stderr));
    assert.equal((await diagnosis(machine))[0].condition, "fault");
    await machine.decide("approve", id);
    assert.match((await machine.run(["queue"])).stderr, /all sessions.*expired/);

    await machine.connect("--all");
    assert.ok((await machine.settled(id)).write_back.wrote_back);
    assert.deepEqual((await machine.json(["connections"])).map(({ health }) => health.reason), [null]);
    await kill(watcher);
    await machine.health("unwatched");
  });

  test("is saved while the service is down, and goes live when it is back", async (t) => {
    const machine = await Hosted.start(t);
    const outage = machine.server.inject({ status: 529, times: Infinity });
    assert.match((await machine.connect("--all")).stderr, /could not be tried/);
    machine.serve();
    assert.match((await machine.health("retrying")).reason, /HTTP 529/);
    outage.times = 0;
    await machine.health("live");
  });

  test("is not watched under a configuration that makes no sense", async (t) => {
    const machine = await Hosted.start(t);
    for (const [setting, message] of [["reads_per_minute = 0", /at least 10/], ["reads_per_minut = 50", /unknown field/]]) {
      writeFileSync(join(machine.saysoHome, "config.toml"), `[managed]\n${setting}\n`);
      const { code, stderr } = await machine.run(["serve"]);
      assert.equal(code, 1);
      assert.match(stderr, message);
    }
  });
});
