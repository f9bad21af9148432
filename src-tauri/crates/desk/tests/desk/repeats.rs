use sayso_desk::{LogFilter, Outcome, Route};

use crate::scratch::{Scratch, reviewer};

#[test]
fn the_same_id_gets_the_same_entry() {
    let scratch = Scratch::new();
    let (first, second) =
        (scratch.held(Route::Release, "a", "pay"), scratch.held(Route::Release, "a", "pay"));
    assert_eq!(first.approval_id, second.approval_id);
    drop(first);
    assert_eq!(scratch.desk.queue().unwrap().len(), 1);
}

#[test]
fn an_id_with_another_input_or_tool_is_refused_and_the_entry_stays() {
    let scratch = Scratch::new();
    let ticket = scratch.held(Route::Release, "a", "pay");
    for (tool, input) in [("pay", r#"{"more":1}"#), ("look", "{}")] {
        assert_eq!(scratch.answered(Route::Release, "a", tool, input).reason_code.unwrap(), "id_reused");
    }
    assert_eq!(scratch.desk.find("a").unwrap().held.unwrap().approval_id, ticket.approval_id);
    assert_eq!(scratch.desk.log(&LogFilter::default(), 9).unwrap().len(), 3);
}

#[test]
fn numbers_that_round_alike_are_still_different_inputs() {
    let scratch = Scratch::new();
    scratch.answered(Route::Reply, "a", "look", r#"{"n":100000000000000000000001}"#);
    let repeat = scratch.answered(Route::Reply, "a", "look", r#"{"n":100000000000000000000002}"#);
    assert_eq!(repeat.reason_code.unwrap(), "id_reused");
}

#[test]
fn an_allow_is_released_once_but_a_host_may_ask_again() {
    let scratch = Scratch::new();
    let twice = |route, id| {
        [r#"{"a":1,"b":2}"#, r#"{"b":2, "a":1}"#].map(|input| scratch.answered(route, id, "look", input))
    };
    let [first, second] = twice(Route::Release, "a");
    assert_eq!((first.effect, second.reason_code.as_deref()), (Outcome::Allow, Some("duplicate_call")));
    assert_eq!(twice(Route::Reply, "b").map(|answer| answer.effect), [Outcome::Allow; 2]);
}

#[test]
fn an_approval_that_was_never_taken_does_not_outlive_its_deadline_or_a_new_deny() {
    let scratch = Scratch::new();
    for (id, tool) in [("a", "pay"), ("b", "other")] {
        let _waiter = scratch.held(Route::Release, id, tool);
        scratch.desk.decide(id, &reviewer("one"), Outcome::Allow.into()).unwrap();
    }
    let denying =
        r#"{"version": 4, "default": "ask", "rules": [{"id": "stop", "effect": "deny", "tool": "pay"}]}"#;
    std::fs::write(scratch.home.policy_path(), denying).unwrap();
    assert_eq!(scratch.answered(Route::Release, "a", "pay", "{}").rule_id.unwrap(), "stop");
    scratch.tamper("UPDATE approvals SET expires_at = 1");
    assert_eq!(scratch.answered(Route::Release, "b", "other", "{}").reason_code.unwrap(), "approval_expired");
}
