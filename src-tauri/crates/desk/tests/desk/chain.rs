use jiff::Timestamp;
use sayso_desk::{Outcome, Route};

use crate::scratch::{Scratch, reviewer};

/// Rows 1 and 2 are calls, 3 to 5 a call that was held and denied, and 6 is a call.
fn with_history() -> Scratch {
    let scratch = Scratch::new();
    scratch.answered(Route::Reply, "a", "look", r#"{"at":"a-private-word"}"#);
    scratch.answered(Route::Reply, "b", "wipe", "{}");
    scratch.held(Route::Outbox, "c", "pay");
    scratch.desk.decide("c", &reviewer("one"), Outcome::Deny.into()).unwrap();
    scratch.answered(Route::Reply, "d", "look", "{}");
    assert_eq!(scratch.desk.verify_log().unwrap().rows, 6);
    scratch
}

#[test]
fn editing_removing_and_reordering_are_caught() {
    const FALSE_ENTRY: &str = "the entry of call 3 does not agree with the log";
    let cut_decision = "DELETE FROM log WHERE seq > 4; UPDATE head SET (seq, hash) = (SELECT seq, hash FROM log WHERE seq = 4)";
    let first_input = blake3::hash(br#"{"at":"a-private-word"}"#);
    let hide_input =
        format!("UPDATE log SET input = NULL, pruned_input_hash = x'{first_input}' WHERE seq = 1");
    let swap = "UPDATE log SET seq = seq - 3 WHERE seq < 3; UPDATE log SET seq = -seq WHERE seq < 0";
    for (tampering, fault) in [
        ("UPDATE log SET input = '{}' WHERE seq = 1", "row 1 was changed or moved"),
        ("UPDATE log SET effect = 'allow' WHERE seq = 5", "row 5 was changed or moved"),
        ("UPDATE log SET detail = replace(detail, 'user:one', 'user:two')", "row 5 was changed or moved"),
        ("UPDATE log SET at = at + 1 WHERE seq = 2", "row 2 was changed or moved"),
        ("UPDATE sessions SET session_id = 'other'", "row 1 was changed or moved"),
        ("DELETE FROM log WHERE seq = 2", "row 2 is missing"),
        ("DELETE FROM log WHERE seq = 6", "the log should not end at row 5"),
        (swap, "row 1 was changed or moved"),
        (&hide_input, "the input of row 1 was removed, and not by `sayso log prune`"),
        ("UPDATE approvals SET decision = NULL", FALSE_ENTRY),
        ("DELETE FROM approvals", FALSE_ENTRY),
        ("UPDATE approvals SET verdict = json_set(verdict, '$.rule_id', 'x')", FALSE_ENTRY),
        (
            "UPDATE approvals SET verdict = json_set(verdict, '$.reviewers', json('{\"count\":1}'))",
            FALSE_ENTRY,
        ),
        ("UPDATE approvals SET expires_at = expires_at + 1", FALSE_ENTRY),
        (cut_decision, "the log should not end at row 4"),
        ("UPDATE policies SET text = '{}'", "a stored policy was changed"),
        ("UPDATE policies SET version = 99", "a stored policy was changed"),
    ] {
        let scratch = with_history();
        scratch.tamper(tampering);
        assert_eq!(scratch.desk.verify_log().unwrap().fault.as_deref(), Some(fault), "{tampering}");
    }
}

#[test]
fn pruning_wipes_settled_inputs_and_the_chain_still_verifies() {
    let scratch = with_history();
    let _waiting = scratch.held(Route::Reply, "e", "pay");
    // The denial of `c` has yet to be sent.
    assert_eq!(scratch.desk.prune_log(Timestamp::MAX, "user:one").unwrap(), 3);
    assert_eq!(scratch.desk.verify_log().unwrap().fault, None);
    assert!(scratch.desk.find("a").unwrap().call.input.is_none());
    assert!(scratch.desk.find("e").unwrap().call.input.is_some());
    assert_eq!(scratch.answered(Route::Reply, "a", "look", "{}").reason_code.unwrap(), "id_reused");
    for file in [scratch.home.store_path(), scratch.home.store_path().with_extension("db-wal")] {
        assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("a-private-word"));
    }
}
