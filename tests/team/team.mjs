// A shared desk on loopback, and machines with homes of their own that join it.
import assert from "node:assert/strict";
import { randomBytes, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import https from "node:https";
import { join } from "node:path";
import { Machine, until } from "../support/sayso.mjs";

export const RULES = [
  { id: "list", effect: "allow", tool: "Bash", input: { command: { runs: "ls *" } } },
  { id: "wipe", effect: "deny", tool: "Bash", input: { command: { runs: "wipe *" } } },
  { id: "push", effect: "ask", tool: "Bash", input: { command: { runs: "git push *" } } },
  { id: "deploy", effect: "ask", tool: "Bash", input: { command: { runs: "deploy *" } }, reviewers: { count: 2, not_requester: true } },
];
export const teamPolicy = (rules = RULES, version = 1) => ({ version, default: "inherit", rules });

export class Member extends Machine {
  constructor(t, policy) {
    super(t, policy);
    this.env.SAYSO_KEYCHAIN = "off";
    // The courier is nobody's child. It leaves once the machine has no team.
    this.onEnd(async () => {
      rmSync(join(this.saysoHome, "team.json"), { force: true });
      await this.spawn("flock", ["-w", "20", join(this.saysoHome, "run/courier.lock"), "true"]).done;
    });
  }

  /** Runs a command that must succeed, and returns its standard output. */
  async ok(...args) {
    const { code, stdout, stderr } = await this.run(args);
    assert.equal(code, 0, `sayso ${args.join(" ")}: ${stderr}`);
    return stdout.trim();
  }

  async fails(args, cause) {
    const { code, stderr } = await this.run(args);
    assert.equal(code, 1, `sayso ${args.join(" ")} should fail`);
    assert.match(stderr, cause);
  }

  /** Starts `sayso ask`. `answer` gives its write-back. */
  ask(id, command, options = {}) {
    const child = this.start(["ask"], { input: { id, name: "Bash", input: { command }, cwd: options.cwd ?? this.project }, ...options });
    child.answer = child.done.then(({ stdout, stderr }) => (stdout ? JSON.parse(stdout) : { stderr }));
    return child;
  }

  hook(id, command, env) {
    const call = { tool_name: "Bash", tool_input: { command }, tool_use_id: id };
    return this.start(["hook", "claude-code"], { env, input: { hook_event_name: "PreToolUse", session_id: "s1", cwd: this.project, ...call } });
  }

  get token() {
    return readFileSync(join(this.saysoHome, "secrets/team"), "utf8");
  }
}

export class SharedDesk extends Member {
  #t;

  static async open(t, { policy = teamPolicy(), config, args } = {}) {
    const desk = new SharedDesk(t, policy);
    desk.#t = t;
    if (config) writeFileSync(join(desk.saysoHome, "config.toml"), config);
    await desk.serve(args);
    return desk;
  }

  /** Starts the server, on its last port if it has had one. */
  async serve(args = []) {
    this.server = this.start(["serve", "--listen", `127.0.0.1:${this.port ?? 0}`, ...args]);
    [this.url, this.port] = await until("the server", () => {
      assert.equal(this.server.exitCode, null, this.server.output.stderr);
      return this.server.output.stderr.match(/https:\/\/127\.0\.0\.1:(\d+)(?=\n)/);
    });
    const file = args.includes("--cert") ? args[args.indexOf("--cert") + 1] : join(this.saysoHome, "team-certificate.pem");
    this.certificate = new X509Certificate(readFileSync(file));
    this.agent = new https.Agent({ ca: this.certificate.toString(), keepAlive: true, timeout: 5000 });
    this.onEnd(() => this.agent.destroy());
  }

  async kill() {
    this.server.kill("SIGKILL");
    await this.server.done;
  }

  async member(name, role, { policy, args = () => [] } = {}) {
    const machine = new Member(this.#t, policy);
    const invite = await this.ok("team", "invite", name, "--role", role);
    await machine.ok("team", "join", invite, "--machine", `${name}-laptop`, ...args(machine));
    return machine;
  }

  key(name, role) {
    return this.ok("team", "key", name, "--role", role);
  }

  /** Resolves with the reply's head. */
  async open(method, path, { token, body, headers } = {}) {
    const authorization = token && { authorization: `Bearer ${token}` };
    const request = https.request(this.url + path, { method, agent: this.agent, headers: { ...authorization, ...headers } });
    request.end(body === undefined || typeof body === "string" ? body : JSON.stringify(body));
    const [reply] = await once(request, "response");
    request.on("error", () => {}).setTimeout(0);
    return reply.setEncoding("utf8");
  }

  async http(method, path, options) {
    const reply = await this.open(method, path, options);
    const text = (await reply.toArray()).join("");
    const isJson = reply.headers["content-type"] === "application/json";
    return { status: reply.statusCode, headers: reply.headers, body: isJson ? JSON.parse(text) : text };
  }

  /** Follows `/v1/events`. `calls` grows, or `onCall` is told. */
  async events(token, { headers, query = "", onCall } = {}) {
    const reply = await this.open("GET", `/v1/events${query}`, { token, headers });
    assert.equal(reply.statusCode, 200);
    const stream = { calls: [], ended: false, close: () => reply.destroy() };
    let rest = "";
    reply.on("error", () => {}).on("close", () => (stream.ended = true));
    reply.on("data", (text) => {
      const events = (rest + text).split("\n\n");
      rest = events.pop();
      for (const event of events) {
        if (onCall && event.startsWith("event: call")) {
          onCall(event);
          continue;
        }
        stream.lastId = event.match(/^id: (\d+)$/m)?.[1] ?? stream.lastId;
        if (event.startsWith("event: call")) stream.calls.push(JSON.parse(event.match(/^data: (.*)$/m)[1]));
      }
    });
    this.onEnd(stream.close);
    return stream;
  }

  /** Sends one call through the HTTP API, and returns the receipt. */
  async send(token, call) {
    const { status, body } = await this.http("POST", "/v1/calls", { token, body: { machine: "runner", calls: [call] } });
    assert.equal(status, 200, body.message);
    return body;
  }

  /** Holds a call through the HTTP API, and returns its approval id. */
  async hold(token, call = heldCall()) {
    assert.deepEqual((await this.send(token, call)).refused, []);
    return call.entry.id;
  }

  /** Signs in as a browser does, and returns the headers of its requests. */
  async browser(token) {
    const link = await this.http("POST", "/v1/ops/team_sign_in", { token, body: {} });
    const headers = { "sayso-protocol": "1" };
    const reply = await this.http("POST", "/v1/sign-in", { headers, body: { code: link.body.url.split("#")[1] } });
    return { ...headers, cookie: reply.headers["set-cookie"][0].split(";")[0] };
  }
}

export function heldCall(command = "git push origin", origin = "test") {
  const [now, digits] = [new Date().toISOString(), randomBytes(8).toString("hex")];
  return {
    origin: `${origin}-${digits}`,
    as_of: now,
    at: now,
    session: { source: "ask", id: origin },
    tool_use_id: `call-${digits}`,
    tool_name: "Bash",
    input: { command },
    effect: "ask",
    entry: {
      id: `apr_${digits}`,
      created_at: now,
      expires_at: new Date(Date.now() + 3_600_000).toISOString(),
      verdict: { effect: "ask", reason: "It needs a person.", parts: [] },
    },
  };
}
