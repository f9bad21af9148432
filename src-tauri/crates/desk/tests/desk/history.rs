use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use sayso_desk::{CallId, Error, ExportFormat, LogFilter, Outcome, PastCall, Request, Route};
use sayso_policy::{Call, Input, Policy, Source, Tool};
use serde_json::{Value, json};

use crate::scratch::{Scratch, reviewer};

/// `look` is allowed, `wipe` denied and `pay` asked. Call 7 still waits.
fn fill(scratch: &Scratch, numbers: std::ops::Range<u32>, now: Timestamp) {
    let policy = scratch.desk.policy().unwrap();
    let past = |number: u32| {
        let tool =
            if number == 7 || number % 500 == 499 { "pay" } else { ["look", "wipe"][number as usize % 2] };
        let note = if number % 1000 == 3 { r#"Caf\u00c9 \"\ud83d\ude00\" a\/b"# } else { "plain" };
        let input = Input::parse(&format!(r#"{{"n":"item-{number}.","note":"{note}"}}"#)).unwrap();
        let call = Call::new(Source::Ask, Tool::named(tool), input);
        PastCall {
            at: now - SignedDuration::from_secs(9000 - i64::from(number)),
            judgement: policy.judge(&call),
            request: Request::new(call, format!("s{}", number / 700), format!("t{number}"), Route::Reply),
            answer: (number != 7)
                .then(|| (Outcome::Allow, SignedDuration::from_secs(30), "user:ada".to_owned())),
        }
    };
    scratch.desk.fill(numbers.map(past)).unwrap();
}

#[test]
fn a_search_finds_the_same_whatever_the_state_of_its_index() {
    let (scratch, now) = (Scratch::new(), Timestamp::now());
    let (desk, index) = (&scratch.desk, scratch.home.path().join("search-1.db"));
    let filters = [
        json!({ "text": "ITEM-4095." }),
        json!({ "text": "café \"😀\" a/b" }),
        json!({ "text": "é" }),
        json!({ "tool": "pay", "effect": "allow" }),
        json!({ "actor": "user:bo" }),
        json!({ "session_id": "s2", "rule_id": "wipe", "text": "9." }),
        json!({ "since": now - SignedDuration::from_secs(8000), "until": now - SignedDuration::from_secs(7990) }),
    ];
    let counts = || {
        filters.clone().map(|filter| {
            let mut filter: LogFilter = serde_json::from_value(filter).unwrap();
            let expected: Vec<CallId> =
                desk.log(&filter, 1000).unwrap().iter().map(|it| it.call.id).collect();
            let mut found = Vec::new();
            loop {
                // A deadline that has passed makes each page as short as it can be.
                let page = desk.search_log(&filter, 4, Some(Instant::now())).unwrap();
                found.extend(page.records.iter().map(|record| record.call.id));
                filter.before = page.next;
                if page.next.is_none() {
                    assert_eq!(found, expected, "{filter:?}");
                    return found.len();
                }
            }
        })
    };
    fill(&scratch, 0..4500, now);
    assert_eq!(counts(), [1, 5, 5, 9, 0, 68, 10]);
    assert_eq!((desk.index_log().unwrap(), index.exists()), (0, true));
    assert_eq!(counts(), [1, 5, 5, 9, 0, 68, 10]);

    desk.decide("t7", &reviewer("bo"), Outcome::Allow.into()).unwrap();
    fill(&scratch, 4500..6000, now);
    assert_eq!(counts(), [1, 6, 6, 13, 1, 68, 10], "far behind");
    desk.index_log().unwrap();
    fill(&scratch, 6000..6010, now);
    assert_eq!(counts(), [1, 7, 7, 13, 1, 68, 10], "a little behind");
    std::fs::write(&index, "not a database, and long enough to tell").unwrap();
    assert_eq!(counts(), [1, 7, 7, 13, 1, 68, 10], "damaged");
    assert_eq!(desk.index_log().unwrap(), 0);
    assert!(desk.verify_log().unwrap().ok);

    desk.prune_log(now, "user:bo").unwrap();
    assert!(!index.exists(), "the index would tell what the inputs held");
}

/// A search whose deadline has passed stops after its first read, so the count of its pages is that of its reads.
#[test]
fn text_and_another_filter_that_never_meet_read_almost_nothing() {
    let (scratch, now) = (Scratch::new(), Timestamp::now());
    let policy = scratch.desk.policy().unwrap();
    let past = |number: usize| {
        let (tool, word) = [("look", "apple"), ("wipe", "melon"), ("pay", "quince")][number % 3];
        let (source, session, place) =
            [(Source::Ask, "day", "garden"), (Source::Mcp, "night", "cellar")][number % 2];
        let input = json!({ "what": format!("{word} from the {place}"), "number": number });
        let call = Call::new(source, Tool::named(tool), Input::parse(&input.to_string()).unwrap());
        PastCall {
            at: now,
            judgement: policy.judge(&call),
            request: Request::new(call, session.to_owned(), format!("t{number}"), Route::Reply),
            answer: Some((Outcome::Allow, SignedDuration::ZERO, "user:ada".to_owned())),
        }
    };
    scratch.desk.fill((0..6200).map(past)).unwrap();
    assert_eq!(scratch.desk.index_log().unwrap(), 0);
    for filter in [
        json!({ "text": "melon", "tool": "look" }),
        json!({ "text": "melon", "effect": "allow" }),
        json!({ "text": "apple", "rule_id": "wipe" }),
        json!({ "text": "apple", "actor": "user:ada" }),
        json!({ "text": "cellar", "session_id": "day" }),
        json!({ "text": "cellar", "source": "ask" }),
    ] {
        let mut filter: LogFilter = serde_json::from_value(filter).unwrap();
        let pages = std::iter::from_fn(|| {
            let page = scratch.desk.search_log(&filter, 4, Some(Instant::now())).unwrap();
            assert!(page.records.is_empty());
            filter.before = page.next;
            page.next
        });
        assert_eq!(pages.count(), 1, "only the rows after the last whole segment are read: {filter:?}");
    }
}

#[test]
fn the_trends_count_each_call_once() {
    let (scratch, now) = (Scratch::new(), Timestamp::now());
    fill(&scratch, 0..1000, now);
    let trends = scratch.desk.trends(&jiff::Zoned::now(), 3).unwrap();
    let sums =
        trends.days.iter().fold([0; 3], |[a, d, o], day| [a + day.allowed, d + day.denied, o + day.other]);
    assert_eq!((trends.days.len(), sums), (3, [502, 497, 1]));
    assert_eq!((trends.waits, trends.waited_ms), (2, 60_000));
    assert_eq!(json!(trends.asking_rules), json!([{ "rule_id": "pay", "asked": 3, "approved": 2 }]));
}

#[test]
fn an_export_hides_secrets_and_keeps_cells_as_text() {
    let scratch = Scratch::new();
    let secrets = json!({
        "command": "echo\nTOKEN=hunter2 make", "argv": ["--password", "hunter2", "-v"],
        "headers": { "Authorization": "hunter2", "X-Api-Key": ["hunter2"] }, "max_tokens": 5,
    });
    scratch.answered(Route::Reply, "=1+\"2\"", "look", &secrets.to_string());
    scratch.answered(Route::Reply, "007", "look", r#"{"n":1.50}"#);
    let line =
        |format: ExportFormat, id| format.line(&scratch.desk.find(id).unwrap().masked().unwrap()).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&line(ExportFormat::Jsonl, "1")).unwrap()["input"],
        json!({
            "command": "echo\nTOKEN=•••• make", "argv": ["--password", "••••", "-v"],
            "headers": { "Authorization": "••••", "X-Api-Key": "••••" }, "max_tokens": 5,
        })
    );
    assert!(line(ExportFormat::Csv, "1").contains(r#","'=1+""2""","look","allow",,"#));
    let plain = line(ExportFormat::Csv, "007");
    assert!(plain.contains(r#","'007","#) && plain.ends_with(",\"{\"\"n\"\":1.50}\"\r\n"), "{plain}");
}

#[test]
fn saving_a_policy_never_overwrites_a_change_from_outside() {
    let scratch = Scratch::new();
    let (desk, opened) = (&scratch.desk, scratch.desk.policy_file().unwrap());
    let outside = opened.text.replace("\"version\": 3", "\"version\": 4");
    std::fs::write(scratch.home.policy_path(), &outside).unwrap();
    assert!(matches!(desk.save_policy(&Policy::starter(), &opened.revision), Err(Error::PolicyChanged)));
    assert_eq!(desk.policy_file().unwrap().text, outside);

    desk.save_policy(&Policy::starter(), &desk.policy_file().unwrap().revision).unwrap();
    let texts =
        desk.policy_versions(9).unwrap().into_iter().map(|it| desk.policy_text(it.id).unwrap().unwrap());
    assert_eq!(texts.collect::<Vec<_>>(), [Policy::starter().text(), &outside]);
}
