// A stand-in for the Managed Agents API on loopback, with faults that a test can inject.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { ApiError, Session, agent, eventJson } from "./managed-server-session.mjs";

export { agent, toolset } from "./managed-server-session.mjs";

const ERROR_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  500: "api_error",
  529: "overloaded_error",
};

const ROUTES = [
  ["list", "GET", /^\/v1\/sessions$/],
  ["session", "GET", /^\/v1\/sessions\/([^/]+)$/],
  ["history", "GET", /^\/v1\/sessions\/([^/]+)\/events$/],
  ["stream", "GET", /^\/v1\/sessions\/([^/]+)\/events\/stream$/],
  ["send", "POST", /^\/v1\/sessions\/([^/]+)\/events$/],
  ["thread", "GET", /^\/v1\/sessions\/([^/]+)\/threads\/([^/]+)$/],
  ["threadHistory", "GET", /^\/v1\/sessions\/([^/]+)\/threads\/([^/]+)\/events$/],
  ["agent", "GET", /^\/v1\/agents\/([^/]+)$/],
];

function reply(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", "request-id": "req_1", ...headers }).end(body);
}

function refuse(response, status, message, headers) {
  const error = { type: ERROR_TYPES[status], message };
  reply(response, status, JSON.stringify({ type: "error", error, request_id: "req_1" }), headers);
}

class Stream {
  /** A stalled stream stays open and says nothing more. */
  stalled = false;
  #writing = Promise.resolve();

  constructor(response, quirks) {
    Object.assign(this, { response, quirks });
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    const beat = setInterval(() => this.write(quirks.heartbeat), quirks.heartbeatMs);
    response.on("close", () => clearInterval(beat));
  }

  send(event) {
    const frame = this.quirks.frame(event.type, eventJson(event));
    this.write(frame);
    if (this.quirks.repeats()) this.write(frame);
  }

  write(frame) {
    if (this.stalled) return;
    if (!this.quirks.splitsUtf8) return void this.response.write(frame);
    const bytes = Buffer.from(frame);
    const cut = bytes.findIndex((byte) => byte > 0x7f) + 1;
    this.#writing = this.#writing.then(async () => {
      if (cut) {
        this.response.write(bytes.subarray(0, cut));
        await sleep(2);
      }
      this.response.write(bytes.subarray(cut));
    });
  }

  end() {
    void this.#writing.then(() => this.response.end());
  }

  /** Drops the connection in the middle of a frame. */
  cut() {
    this.response.write('event: agent.tool_use\ndata: {"type":"agent.to', () => this.response.destroy());
    this.stalled = true;
  }
}

export class ManagedServer {
  key = "sk-ant-stand-in-0123456789abcdef";
  sessions = new Map();
  defaultAgent = agent();
  /** Every request: `{route, session, at, query, headers}`. */
  requests = [];
  /** The ways in which the real service may differ, where its documentation is silent. */
  quirks = {
    heartbeatMs: 15_000,
    heartbeat: "event: ping\ndata: {}\n\n",
    frame: (name, data) => `event: ${name}\ndata: ${data}\n\n`,
    splitsUtf8: false,
    repeats: () => false,
    lateMs: () => 0,
    pageSize: Infinity,
    /** A confirmation of a call that does not wait is `refused`, `stored` without effect, or `dropped`. */
    lateConfirmation: "refused",
    /** Neither `updated_at` nor `usage` moves. */
    listingHidesActivity: false,
  };
  /** Given each request, may return a fault as `inject` takes it. */
  chaos = () => undefined;
  #faults = [];
  #ids = 0;
  #clock = 0;
  #http = createServer((request, response) => void this.#handle(request, response));

  static async start(quirks = {}) {
    const server = new ManagedServer();
    Object.assign(server.quirks, quirks);
    await new Promise((resolve) => server.#http.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }, resolve));
    server.url = `http://127.0.0.1:${server.#http.address().port}`;
    return server;
  }

  close() {
    this.#http.close();
    this.dropConnections();
  }

  dropConnections() {
    this.#http.closeAllConnections();
  }

  nextId(prefix) {
    return `${prefix}_${String(++this.#ids).padStart(8, "0")}`;
  }

  /** The time in microseconds, never the same twice. */
  now() {
    this.#clock = Math.max(this.#clock + 1, Date.now() * 1000);
    const fraction = String(this.#clock % 1000).padStart(3, "0");
    return new Date(Math.floor(this.#clock / 1000)).toISOString().replace("Z", `${fraction}Z`);
  }

  addSession(fields = {}) {
    const session = new Session(this, fields);
    this.sessions.set(session.id, session);
    return session;
  }

  /** Adds sessions that finished their work a day ago, oldest first. */
  addFinished(count, fields = {}) {
    const start = Date.now() - 86_400_000;
    return Array.from({ length: count }, (_, index) => {
      const createdAt = new Date(start + index).toISOString();
      const session = this.addSession({ ...fields, status: "idle", createdAt });
      session.emit({ type: "session.status_idle", stop_reason: { type: "end_turn" }, processed_at: createdAt });
      return session;
    });
  }

  /**
   * Spoils the next `times` requests on `route` for `session` (either may be left out) with one of:
   * `status` (and `headers`, `html`, `message`), `hang`, `loseReply` (done, but the connection drops), `ignore`
   * (200, but nothing done), or `before` (a function that runs first). Returns the fault, whose `times` can be reset.
   */
  inject(fault) {
    this.#faults.push(Object.assign(fault, { times: fault.times ?? 1 }));
    return fault;
  }

  count(route, session) {
    return this.requests.filter((seen) => seen.route === route && (!session || seen.session === session.id)).length;
  }

  #faultFor(seen) {
    const fault = this.#faults.find(
      ({ route = seen.route, session, times }) => times > 0 && route === seen.route && (!session || session.id === seen.session),
    );
    if (fault) fault.times -= 1;
    return fault ?? this.chaos(seen) ?? {};
  }

  async #handle(request, response) {
    const { pathname, searchParams: query } = new URL(request.url, this.url);
    const [route, , pattern] = ROUTES.find(([, method, path]) => method === request.method && path.test(pathname)) ?? [];
    const [id, threadId] = pattern?.exec(pathname).slice(1).map(decodeURIComponent) ?? [];
    const seen = { route, session: id, at: performance.now(), query, headers: request.headers };
    this.requests.push(seen);
    try {
      const body = request.method === "POST" ? await json(request) : undefined;
      const fault = this.#faultFor(seen);
      fault.before?.();
      if (fault.hang) return;
      if (fault.html) return reply(response, fault.status, "<html><h1>Gateway</h1></html>", { "content-type": "text/html" });
      if (fault.status) return refuse(response, fault.status, fault.message ?? "injected", fault.headers);
      if (fault.ignore) return reply(response, 200, '{"data":[]}');
      const key = request.headers.authorization?.replace("Bearer ", "") ?? request.headers["x-api-key"];
      if (key !== this.key) throw new ApiError(401, "invalid API key");
      if (!request.headers["anthropic-version"]) throw new ApiError(400, "anthropic-version: header is required");
      if (!route || !request.headers["anthropic-beta"]?.includes("managed-agents-2026-04-01")) throw new ApiError(404, "Not found");
      if (route === "stream") return this.#stream(this.#session(id), response);
      const answer = this.#answer(route, id, threadId, query, body);
      if (fault.loseReply) response.destroy();
      else reply(response, 200, answer);
    } catch (error) {
      if (error instanceof ApiError) refuse(response, error.status, error.message);
      else if (!request.complete) response.destroy();
      else throw error;
    }
  }

  #session(id) {
    return this.sessions.get(id) ?? notFound(`session ${id}`);
  }

  #stream(session, response) {
    const stream = new Stream(response, this.quirks);
    session.streams.add(stream);
    response.on("close", () => session.streams.delete(stream));
  }

  #answer(route, id, threadId, query, body) {
    if (route === "list") return this.#list(query);
    if (route === "agent") {
      const agents = [this.defaultAgent, ...[...this.sessions.values()].map((session) => session.agent)];
      return JSON.stringify(agents.findLast((known) => known.id === id) ?? notFound(`agent ${id}`));
    }
    const session = this.#session(id);
    if (route === "session") return JSON.stringify(session);
    if (route === "send") return JSON.stringify({ data: session.receive(body.events) });
    if (route === "history") return this.#history(session.log, query);
    const { log, ...thread } = session.threads.get(threadId) ?? notFound(`thread ${threadId}`);
    if (route === "threadHistory") return this.#history(log, query);
    return JSON.stringify({ ...thread, type: "session_thread", session_id: id, parent_thread_id: "sthr_primary" });
  }

  #list(query) {
    const statuses = query.getAll("statuses[]");
    const wanted = (session) =>
      (!statuses.length || statuses.includes(session.status)) &&
      (!query.has("agent_id") || session.agent.id === query.get("agent_id")) &&
      (!session.archivedAt || query.get("include_archived") === "true");
    return this.#page([...this.sessions.values()], wanted, JSON.stringify, query, { order: "desc", limit: 20, most: 100 });
  }

  #history(log, query) {
    const types = query.getAll("types[]");
    if (types.includes("session.deleted")) throw new ApiError(400, "types: unknown event type");
    const now = Date.now();
    const wanted = ({ event, readableAt }) => readableAt <= now && (!types.length || types.includes(event.type));
    return this.#page(log, wanted, ({ event }) => eventJson(event), query, { order: "asc", limit: 1000, most: 1000 });
  }

  /** A cursor is a place in the unfiltered list, so that items added at its end shift nothing. */
  #page(items, wanted, encode, query, defaults) {
    const order = query.get("order") ?? defaults.order;
    const limit = Number(query.get("limit") ?? defaults.limit);
    if (!(limit >= 1 && limit <= defaults.most)) throw new ApiError(400, "limit: out of range");
    const step = order === "asc" ? 1 : -1;
    const [cursorOrder, place] = query.get("page")?.split(":") ?? [order, order === "asc" ? 0 : items.length - 1];
    if (cursorOrder !== order) throw new ApiError(400, "page: the cursor belongs to another order");
    const data = [];
    for (let at = Math.min(Number(place), items.length - 1); at >= 0 && at < items.length; at += step) {
      if (!wanted(items[at])) continue;
      if (data.length === Math.min(limit, this.quirks.pageSize)) return `{"data":[${data}],"next_page":"${order}:${at}"}`;
      data.push(encode(items[at]));
    }
    return data.length % 2 ? `{"data":[${data}]}` : `{"data":[${data}],"next_page":null}`;
  }
}

function notFound(what) {
  throw new ApiError(404, `No ${what}`);
}
