// One session of the stand-in for the Managed Agents API: its log, its threads and the calls that wait.

const CALL_TYPES = { builtin: "agent.tool_use", mcp: "agent.mcp_tool_use", custom: "agent.custom_tool_use" };
const EVALUATIONS = { ask: { type: "always_ask" }, allow: { type: "always_allow" } };
const INTERRUPTED = "Tool execution was interrupted before completion. Please retry.";

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const toolset = (policy, configs = []) => ({
  type: "agent_toolset_20260401",
  default_config: { enabled: true, permission_policy: { type: policy } },
  configs,
});

export const agent = (fields = {}) => ({
  type: "agent",
  id: "agent_release",
  version: 1,
  name: "Release bot",
  description: null,
  model: { id: "claude-opus-5-5" },
  system: "You ship releases.",
  tools: [toolset("always_ask")],
  mcp_servers: [],
  skills: [],
  multiagent: null,
  ...fields,
});

const text = (words) => [{ type: "text", text: words }];

/** An event as JSON. An `input` given as a string is spliced in, so that its spelling survives. */
export function eventJson(event) {
  if (typeof event.input !== "string") return JSON.stringify(event);
  const { input, ...rest } = event;
  return `${JSON.stringify(rest).slice(0, -1)},"input":${input}}`;
}

export class Session {
  /** The primary thread: `{event, readableAt}`. */
  log = [];
  streams = new Set();
  threads = new Map();
  /** Calls that wait for a confirmation, by id. */
  waiting = new Map();
  /** Every confirmation that was posted, whether or not it counted. */
  posted = [];
  /** The confirmation that decided each call. */
  verdicts = new Map();
  archivedAt = null;
  tokens = 0;

  /** With `asyncTools` the session keeps running while calls wait, and no idle event names them. */
  constructor(server, { id, title = null, status = "running", createdAt, asyncTools = false, ...rest }) {
    Object.assign(this, { server, title, status, asyncTools });
    this.id = id ?? server.nextId("sesn");
    this.agent = rest.agent ?? server.defaultAgent;
    this.createdAt = this.updatedAt = createdAt ?? server.now();
  }

  toJSON() {
    return {
      id: this.id,
      type: "session",
      status: this.status,
      title: this.title,
      metadata: {},
      environment_id: "env_1",
      created_at: this.createdAt,
      updated_at: this.updatedAt,
      archived_at: this.archivedAt,
      async_tools: { type: this.asyncTools ? "enabled" : "disabled" },
      budget: null,
      usage: { input_tokens: this.tokens, output_tokens: 0 },
      stats: { duration_seconds: (Date.now() - Date.parse(this.createdAt)) / 1000 },
      resources: [],
      vault_ids: [],
      outcome_evaluations: [],
      agent: this.agent,
    };
  }

  /**
   * Adds an event. `lateMs` keeps it out of the history for that long, `streamed: false` keeps it off
   * the stream, and `thread` puts it on a subagent's own thread only.
   */
  emit(fields, { lateMs = this.server.quirks.lateMs(), streamed = true, thread } = {}) {
    const event = { id: this.server.nextId("sevt"), processed_at: this.server.now(), ...fields };
    (thread?.log ?? this.log).push({ event, readableAt: Date.now() + lateMs });
    if (streamed && !thread) this.broadcast(event);
    return event;
  }

  broadcast(event) {
    for (const stream of this.streams) stream.send(event);
  }

  #setStatus(status) {
    this.status = status;
    if (!this.server.quirks.listingHidesActivity) this.updatedAt = this.server.now();
  }

  run() {
    if (this.status === "running") return;
    this.#setStatus("running");
    if (!this.server.quirks.listingHidesActivity) this.tokens += 100;
    this.emit({ type: "session.status_running" });
  }

  idle(stopReason) {
    this.#setStatus("idle");
    this.emit({ type: "session.status_idle", stop_reason: stopReason, stop_details: null });
  }

  /** Goes idle on the calls that wait. */
  block() {
    this.idle({ type: "requires_action", event_ids: [...this.waiting.keys()] });
  }

  finish() {
    this.idle({ type: "end_turn" });
  }

  userSays(words) {
    this.emit({ type: "user.message", content: text(words) });
    this.run();
  }

  agentSays(words, thread) {
    this.emit({ type: "agent.message", content: text(words) }, { thread });
  }

  addThread(threadAgent) {
    const thread = { id: this.server.nextId("sthr"), agent: threadAgent, log: [], status: "running" };
    this.threads.set(thread.id, thread);
    this.threadEvent(thread, "session.thread_created");
    return thread;
  }

  threadEvent(thread, type, fields = {}) {
    this.emit({ type, session_thread_id: thread.id, agent_name: thread.agent.name, ...fields });
  }

  /** The agent calls a tool. `permission: null` and `evaluation: null` leave those fields out. Returns the id. */
  call(name, input, options = {}) {
    const { kind = "builtin", server, permission = "ask", thread, block = true, ...delivery } = options;
    const evaluation = options.evaluation === undefined ? EVALUATIONS[permission] : options.evaluation;
    this.run();
    const fields = {
      type: CALL_TYPES[server ? "mcp" : kind],
      name,
      input,
      ...(server && { mcp_server_name: server }),
      ...(permission && { evaluated_permission: permission }),
      ...(evaluation && { evaluation }),
    };
    let event = this.emit(fields, { ...delivery, thread });
    if (permission !== "ask") {
      if (permission === "allow") this.#result(event, thread, `ran ${name}`, false);
      if (permission === "deny") this.#result(event, thread, `Permission to use ${name} has been denied.`, true);
      return event.id;
    }
    if (thread) event = this.emit({ ...event, session_thread_id: thread.id }, delivery);
    this.waiting.set(event.id, { event, thread });
    if (thread) this.#threadIdle(thread);
    else if (block && !this.asyncTools) this.block();
    return event.id;
  }

  #threadIdle(thread) {
    const ids = [...this.waiting].filter(([, call]) => call.thread === thread).map(([id]) => id);
    const reason = ids.length ? { type: "requires_action", event_ids: ids } : { type: "end_turn" };
    this.threadEvent(thread, "session.thread_status_idle", { stop_reason: reason });
  }

  #result(call, thread, words, isError) {
    if (call.type === CALL_TYPES.custom && !isError) return;
    const link =
      call.type === CALL_TYPES.mcp
        ? { type: "agent.mcp_tool_result", mcp_tool_use_id: call.id }
        : { type: "agent.tool_result", tool_use_id: call.id };
    this.emit({ ...link, content: text(words), is_error: isError }, { thread });
  }

  /** Answers a call, as any client may. Returns the stored event, or nothing if it was dropped. */
  confirm(id, result, denyMessage) {
    const fields = { type: "user.tool_confirmation", tool_use_id: id, result, deny_message: denyMessage };
    const call = this.waiting.get(id);
    if (!call) {
      if (this.server.quirks.lateConfirmation === "stored") return this.emit(fields);
      if (this.server.quirks.lateConfirmation === "dropped") return undefined;
      throw new ApiError(400, `No pending tool permission request found for tool_use_id "${id}" at event index 0`);
    }
    const { event: use, thread } = call;
    this.waiting.delete(id);
    this.verdicts.set(id, fields);
    const queued = { id: this.server.nextId("sevt"), ...fields, session_thread_id: thread?.id, processed_at: null };
    this.broadcast(queued);
    this.emit({ ...queued, processed_at: this.server.now() });
    if (thread) this.emit(fields, { thread });
    const rejection = `Permission to use ${use.name} has been rejected. Rejection message: ${denyMessage}`;
    this.#result(use, thread, result === "allow" ? `ran ${use.name}` : rejection, result !== "allow");
    if (thread) this.#threadIdle(thread);
    else if (this.waiting.size && !this.asyncTools) this.block();
    else this.run();
    return queued;
  }

  interrupt({ withResults = true } = {}) {
    const event = this.emit({ type: "user.interrupt", id: "" });
    for (const call of this.waiting.values()) {
      if (withResults) this.#result(call.event, call.thread, INTERRUPTED, true);
    }
    this.waiting.clear();
    this.finish();
    return event;
  }

  /** Archiving writes no event and tells no stream. */
  archive() {
    this.waiting.clear();
    this.archivedAt = this.server.now();
    this.#setStatus("terminated");
  }

  delete() {
    this.emit({ type: "session.deleted" });
    for (const stream of this.streams) stream.end();
    this.server.sessions.delete(this.id);
  }

  /** Handles `POST .../events`. One refused event refuses them all. */
  receive(events) {
    if (!Array.isArray(events) || !events.length) throw new ApiError(400, "events: must not be empty");
    this.posted.push(...events.filter((event) => event.type === "user.tool_confirmation"));
    if (this.archivedAt) throw new ApiError(400, "The session is archived");
    events.forEach((event) => this.#validate(event));
    return events.map((event) => this.#apply(event)).filter(Boolean);
  }

  #validate(event) {
    if (event.type === "user.message" && this.waiting.size && !this.asyncTools) {
      throw new ApiError(400, `waiting on responses to events [${[...this.waiting.keys()]}]`);
    }
    const { type, tool_use_id: id, result, deny_message: message, ...extra } = event;
    if (type !== "user.tool_confirmation") return;
    if (Object.keys(extra).length) throw new ApiError(400, `${Object.keys(extra)}: Extra inputs are not permitted`);
    if (!["allow", "deny"].includes(result)) throw new ApiError(400, "result: must be allow or deny");
    if (message != null && result !== "deny") throw new ApiError(400, "deny_message: only allowed with deny");
    if (Buffer.byteLength(message ?? "") > 10_000) throw new ApiError(400, "deny_message: too long");
    if (!this.waiting.has(id) && this.server.quirks.lateConfirmation === "refused") this.confirm(id, result);
  }

  #apply(event) {
    if (event.type === "user.tool_confirmation") return this.confirm(event.tool_use_id, event.result, event.deny_message);
    if (event.type === "user.interrupt") return this.interrupt();
    const stored = this.emit(event);
    this.run();
    return stored;
  }
}
