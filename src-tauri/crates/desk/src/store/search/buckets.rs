//! Sorting a stretch of the log into buckets of like calls, each with a sieve for its text.
//!
//! A sieve over unlike calls could not tell that a tool and a text, both common, never meet in one call.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::sieve::Sieve;
use crate::Result;
use crate::store::Store;
use crate::store::columns::Json;

/// This many rows of the log are sorted together.
pub const SEGMENT: i64 = 2048;
const MOST_CALLS: usize = 128;
/// A session with fewer calls in a segment shares its buckets, which leaves a search little to read for it.
const BUSY_SESSION: usize = 64;
/// How many of a hundred bits may be set in a sieve. Each is tried until the sieves are small enough.
const FULLNESS: [usize; 6] = [36, 46, 56, 70, 85, 100];

/// What the calls of a bucket have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub source: String,
    pub tool: String,
    pub effect: &'static str,
    pub rule_id: Option<String>,
    pub actor: Option<String>,
}

pub struct Bucket {
    pub kind: Kind,
    pub calls: Vec<i64>,
    /// The times of its earliest and its latest call.
    pub span: (Timestamp, Timestamp),
    pub sieve: Sieve,
}

struct Member {
    call: i64,
    at: Timestamp,
    kind: Kind,
}

/// The buckets of the segment that starts at this row. Their sieves take at most half the size of its inputs.
pub fn of_segment(store: &Store, first: i64) -> Result<Vec<Bucket>> {
    let mut sessions = BTreeMap::<String, Vec<Member>>::new();
    store.visit("c.seq BETWEEN ? AND ?", [first, first + SEGMENT - 1], |call| {
        let kind = Kind {
            source: call.source.to_owned(),
            tool: call.tool.to_owned(),
            effect: call.effect.as_str(),
            rule_id: call.rule_id.map(str::to_owned),
            actor: call.actor.map(str::to_owned),
        };
        let member = Member { call: call.id.0, at: call.at, kind };
        sessions.entry(call.session_id.to_owned()).or_default().push(member);
    })?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (session, members) in &sessions {
        let apart = (members.len() >= BUSY_SESSION).then_some(session);
        for member in members {
            groups.entry((&member.kind, apart)).or_default().push((session.as_str(), member));
        }
    }

    let (mut buckets, mut input_bytes) = (Vec::new(), 0);
    for members in groups.values().flat_map(|members| members.chunks(MOST_CALLS)) {
        let (mut sieve, mut span) = (Sieve::new(), (Timestamp::MAX, Timestamp::MIN));
        for (session, member) in members {
            sieve.add_session(session);
            span = (span.0.min(member.at), span.1.max(member.at));
        }
        let calls: Vec<i64> = members.iter().map(|(_, member)| member.call).collect();
        let inputs = "SELECT input FROM log WHERE seq IN (SELECT value FROM json_each(?))";
        store.all(inputs, [Json(&calls)], |row| {
            let input = row.get_ref(0)?.as_str_or_null()?.unwrap_or_default();
            input_bytes += input.len();
            sieve.add_input(input);
            Ok(())
        })?;
        buckets.push(Bucket { kind: members[0].1.kind.clone(), calls, span, sieve });
    }
    for fullness in FULLNESS {
        buckets.iter_mut().for_each(|bucket| bucket.sieve.shrink(fullness));
        if buckets.iter().map(|bucket| bucket.sieve.bits().len()).sum::<usize>() <= input_bytes / 2 {
            break;
        }
    }
    Ok(buckets)
}
