//! When to interrupt a person, and in which words. Showing it is the shell's job.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp, Zoned};
use sayso_desk::{CallId, Record, Waiting, text};

use crate::row::{gist, one_line, session_key};
use crate::{Api, Preferences, Result};

const REMINDER_LEAD: SignedDuration = SignedDuration::from_mins(2);
const LISTED_CALLS: usize = 3;

/// The one notification that stands for the calls that a person has yet to look at. Its text is plain and masked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    pub title: String,
    pub body: String,
    /// What a click opens.
    pub call: CallId,
    /// It tells something new, rather than that fewer calls wait.
    pub is_news: bool,
}

#[derive(Default)]
pub struct Attention {
    announced: HashSet<CallId>,
    reminded: HashSet<(CallId, Timestamp)>,
    /// The calls that the notice stands for, oldest first, except that one about to expire leads.
    covered: Vec<CallId>,
    expiring: Option<CallId>,
    pub notice: Option<Notice>,
    /// How many calls wait, muted or not.
    pub waiting: usize,
    /// When to look again even if nothing changes.
    pub next_look: Option<Timestamp>,
}

impl Attention {
    /// The person clicked or dismissed the notice, so its calls are not brought up again.
    pub fn dismiss(&mut self) {
        self.covered.clear();
        self.notice = None;
    }

    /// Brings the public fields up to date. A sample never interrupts.
    pub fn look(&mut self, api: &Api, now: &Zoned) -> Result<()> {
        let preferences = Preferences::load(api.home()).unwrap_or_default();
        api.real.with_desk(|desk| {
            let is_news = self.take_in(desk.waiting()?, &preferences, now);
            let listed = self.covered.iter().take(LISTED_CALLS).map(|call| desk.record(*call));
            let listed = listed.collect::<Result<Vec<_>, _>>()?;
            self.notice = self.word(&listed, &preferences, is_news);
            Ok(())
        })
    }

    /// Returns whether there is something new to tell.
    fn take_in(&mut self, mut waiting: Vec<Waiting>, preferences: &Preferences, now: &Zoned) -> bool {
        self.waiting = waiting.len();
        if !preferences.muted_sessions.is_empty() {
            waiting.retain(|call| {
                !preferences.muted_sessions.contains(&session_key(call.source, &call.session_id))
            });
        }
        let ids: HashSet<_> = waiting.iter().map(|call| call.id).collect();
        self.announced.retain(|id| ids.contains(id));
        self.reminded.retain(|(id, _)| ids.contains(id));
        self.covered.retain(|id| ids.contains(id));
        self.expiring = self
            .expiring
            .filter(|id| waiting.iter().any(|call| self.reminded.contains(&(*id, call.expires_at))));
        self.next_look = None;

        let is_quiet = preferences.quiet_hours.is_some_and(|hours| hours.contain(now.time()));
        if is_quiet || !preferences.notifications {
            self.covered.clear();
            // What still waits when the quiet hours end is announced then.
            self.next_look =
                (is_quiet && !ids.is_empty()).then(|| now.timestamp() + SignedDuration::from_mins(1));
            return false;
        }
        let (mut is_news, mut due) = (false, Vec::new());
        for call in waiting {
            let reminder =
                call.expires_at - REMINDER_LEAD.min(call.expires_at.duration_since(call.created_at) / 2);
            if self.announced.insert(call.id) {
                self.covered.push(call.id);
                is_news = true;
            }
            if preferences.remind && reminder > now.timestamp() {
                self.next_look = Some(self.next_look.map_or(reminder, |next| next.min(reminder)));
            } else if preferences.remind && self.reminded.insert((call.id, call.expires_at)) {
                due.push(call.id);
            }
        }
        let Some(last) = due.last() else { return is_news };
        self.expiring = Some(*last);
        let leading: HashSet<_> = due.iter().copied().collect();
        self.covered.retain(|id| !leading.contains(id));
        self.covered.splice(..0, due.into_iter().rev());
        true
    }

    fn word(&self, listed: &[Record], preferences: &Preferences, is_news: bool) -> Option<Notice> {
        let first = listed.first()?;
        let tool = |record: &Record| safe(&record.call.tool_name, 48);
        let session = safe(&session_name(first, preferences), 48);
        let (title, body) = match self.covered.len() {
            1 => (format!("{} waits in {session}", tool(first)), safe(&gist(first), 160)),
            count => {
                let lines =
                    listed.iter().map(|record| format!("{}: {}", tool(record), safe(&gist(record), 60)));
                let more = (count > listed.len()).then(|| format!("and {} more", count - listed.len()));
                (format!("{count} calls wait"), lines.chain(more).collect::<Vec<_>>().join("\n"))
            }
        };
        let call = first.call.id;
        let title = if self.expiring == Some(call) { format!("About to expire: {title}") } else { title };
        Some(Notice { title, body, call, is_news })
    }
}

fn session_name(record: &Record, preferences: &Preferences) -> String {
    let session = &record.call.session;
    let given = preferences.session_names.get(&session_key(session.source, &session.id));
    let folder =
        session.project.as_deref().and_then(|path| path.rsplit(['/', '\\']).find(|name| !name.is_empty()));
    given.or(session.title.as_ref()).map(String::as_str).or(folder).unwrap_or(&session.id).to_owned()
}

fn safe(agents_text: &str, limit: usize) -> String {
    text::visible_line(&one_line(&text::masked(agents_text), limit))
}
