//! A grant is a row of the log. The head lists those that may still hold, so that a hook with none reads nothing more.

use jiff::Timestamp;
use serde_json::json;

use super::chain::Event;
use super::columns::Json;
use super::{Store, Write};
use crate::{Error, Grant, Result, Reviewer};

/// The statement that every append prepares anyway.
pub(super) const HEAD: &str = "SELECT seq, hash, grants FROM head";

/// A grant's row, and when it ends.
type Listed = (i64, i64);

impl Store {
    pub fn live_grants(&self, now: Timestamp) -> Result<Vec<Grant>> {
        Ok(self.live_rows(now)?.into_iter().map(|(_, grant)| grant).collect())
    }

    fn live_rows(&self, now: Timestamp) -> Result<Vec<(i64, Grant)>> {
        let mut live = Vec::new();
        for (seq, _) in self.listed()?.into_iter().filter(|(_, until)| *until > now.as_millisecond()) {
            // Its rules quote an input, so pruning drops them too, and with them the grant.
            let sql = "SELECT input FROM log WHERE seq = ? AND kind = 'grant' AND input IS NOT NULL";
            let grant = self.one(sql, [seq], |row| Ok(row.get::<_, Json<Grant>>(0)?.0))?;
            live.extend(grant.filter(|grant| grant.expires_at > now).map(|grant| (seq, grant)));
        }
        Ok(live)
    }

    fn listed(&self) -> Result<Vec<Listed>> {
        let listed = self.one(HEAD, [], |row| row.get::<_, Option<Json<_>>>(2))?;
        Ok(listed.flatten().map(|listed| listed.0).unwrap_or_default())
    }

    /// Whether the head lists a grant that the log says was revoked.
    pub(super) fn lists_a_revoked_grant(&self) -> Result<bool> {
        let sql =
            "SELECT 1 FROM head, json_each(grants) listed JOIN log given ON given.seq = listed.value ->> 0
            JOIN log ended ON ended.call = given.call AND ended.kind = 'revoked'
                AND ended.detail ->> 'grant' = given.detail ->> 'grant'";
        Ok(self.one(sql, [], |_| Ok(()))?.is_some())
    }
}

impl Write<'_> {
    pub fn give(&self, grant: &Grant, by: &Reviewer) -> Result<()> {
        let mut live = self.live_rows(self.now)?;
        live.push((self.log_grant("grant", grant, by, Some(&serde_json::to_string(grant)?))?, grant.clone()));
        self.list(&live)
    }

    pub fn revoke(&self, grant_id: &str, by: &Reviewer) -> Result<Grant> {
        let mut live = self.live_rows(self.now)?;
        let at = live.iter().position(|(_, grant)| grant.id == grant_id);
        let (_, grant) = live.remove(at.ok_or_else(|| Error::NoGrant(grant_id.to_owned()))?);
        self.log_grant("revoked", &grant, by, None)?;
        self.list(&live).map(|()| grant)
    }

    fn log_grant(&self, kind: &str, grant: &Grant, by: &Reviewer, input: Option<&str>) -> Result<i64> {
        let detail = json!({ "grant": grant.id, "actor": by.actor, "channel": by.channel }).to_string();
        self.append(&Event { kind, call: Some(grant.call), detail: &detail, input, ..Event::default() })
    }

    fn list(&self, live: &[(i64, Grant)]) -> Result<()> {
        let listed: Vec<Listed> =
            live.iter().map(|(seq, grant)| (*seq, grant.expires_at.as_millisecond())).collect();
        self.run("UPDATE head SET grants = ?", [(!listed.is_empty()).then_some(Json(listed))]).map(drop)
    }
}
