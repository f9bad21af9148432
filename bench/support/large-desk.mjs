// A store with a long history and a long queue. SQL writes it in seconds, so its hash chain does not verify.
import { execFileSync } from "node:child_process";
import { join } from "node:path";

const SESSIONS = 200;
const WORDS = "'cargo test','git push','npm run build','make deploy','docker compose up','kubectl apply','rg TODO'";

export async function fillDesk(machine, { history, pending }) {
  await machine.json(["queue"]);
  const now = Date.now();
  const numbers = (count) => `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;
  const input = `json_object('command', (json_array(${WORDS}) ->> (i % 7)) || ' --target service-' || i
    || ' && echo ' || lower(hex(randomblob(24))), 'description', 'Step ' || i || ' of the release')`;
  const verdict = JSON.stringify({ effect: "ask", rule_id: null, reason_code: "default", reason: "No rule decides this call.", parts: [] });
  const conversation = { branch: "main", user_asked: "Ship the release.", agent_said: "I will deploy the next service." };
  const terms = JSON.stringify({ open_elsewhere: false, conversation });
  const columns = "log (seq, at, kind, call, session, tool_use_id, tool_name, effect, detail, hash, input)";
  const sql = `PRAGMA synchronous = OFF; PRAGMA cache_size = -400000; BEGIN;
    ${numbers(SESSIONS)} INSERT INTO sessions (id, session_id, source, project)
      SELECT i, 'session-' || i, 'ask', '/work/service-' || i FROM n;
    ${numbers(history)} INSERT INTO ${columns}
      SELECT i, ${now - history * 1000} + i * 1000, 'call', NULL, 1 + i % ${SESSIONS}, 'past-' || i, 'Bash',
        iif(i % 97, 'allow', 'deny'), '{}', randomblob(32), ${input} FROM n;
    ${numbers(pending)} INSERT INTO ${columns}
      SELECT ${history} + i, ${now}, 'call', NULL, 1 + i % ${SESSIONS}, 'held-' || i, 'Bash', 'ask',
        '{"route":"outbox"}', randomblob(32), ${input} FROM n;
    ${numbers(pending)} INSERT INTO ${columns}
      SELECT ${history + pending} + i, ${now}, 'held', ${history} + i, NULL, NULL, NULL, 'ask', '{}', randomblob(32), NULL FROM n;
    ${numbers(pending)} INSERT INTO approvals (call, id, held, expires_at, has_waiter, verdict, terms)
      SELECT ${history} + i, 'apr_' || i, ${history + pending} + i, ${now + 3_600_000}, 0, '${verdict}', '${terms}' FROM n;
    UPDATE head SET seq = (SELECT max(seq) FROM log);
    COMMIT; PRAGMA wal_checkpoint(TRUNCATE);`;
  execFileSync("sqlite3", ["-bail", join(machine.saysoHome, "sayso.db")], { input: sql });
  // Or the first commit that is timed would wait for all of this to reach the disk.
  execFileSync("sync", [join(machine.saysoHome, "sayso.db")]);
}
