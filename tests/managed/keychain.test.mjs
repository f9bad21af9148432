// A real Secret Service, on a bus of its own that can start no other program.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { until } from "../support/sayso.mjs";
import { Hosted, filesWith, kill } from "./hosted.mjs";

async function startKeychain(machine) {
  const config = join(machine.root, "bus.conf");
  const allow = '<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>';
  writeFileSync(config, `<busconfig><listen>unix:dir=${machine.root}</listen><policy context="default">${allow}</policy></busconfig>`);
  const bus = machine.spawn("dbus-daemon", [`--config-file=${config}`, "--nofork", "--print-address"]);
  machine.env.DBUS_SESSION_BUS_ADDRESS = await until("the bus", () => bus.output.stdout.trim());
  machine.env.XDG_RUNTIME_DIR = machine.root;
  delete machine.env.SAYSO_KEYCHAIN;

  const keychain = machine.spawn("gnome-keyring-daemon", ["--foreground", "--unlock", "--components=secrets"], { input: "password" });
  const ask = ["--session", "--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets"];
  const call = async (method, argument) =>
    (await machine.spawn("dbus-send", [...ask, `org.freedesktop.Secret.Service.${method}`, argument]).done).stdout;
  await until("the keychain", async () => (await call("ReadAlias", "string:default")).includes("collection/login"));
  const items = async () => (await call("SearchItems", "dict:string:string:service,sayso")).match(/object path/g)?.length ?? 0;
  return { keychain, items };
}

test("a key lives in the keychain and in no file, until its connection is removed", { skip: process.platform !== "linux" }, async (t) => {
  const machine = await Hosted.start(t);
  const { keychain, items } = await startKeychain(machine);
  const session = await machine.watchedSession();
  await machine.pending(session.call("bash", { command: "ls" }));
  assert.deepEqual([await items(), filesWith(machine.root, machine.server.key)], [1, []]);
  assert.equal((await machine.run(["disconnect", "managed"])).code, 0);
  assert.equal(await items(), 0);

  await kill(machine.watcher);
  await machine.connect("--session", session.id);
  await kill(keychain);
  const locked = machine.serve();
  assert.match((await machine.health("refused")).reason, /keychain cannot be opened/);
  await kill(locked);
  machine.start(["serve"], { env: { ANTHROPIC_API_KEY: machine.server.key } });
  await machine.health("live");
});
