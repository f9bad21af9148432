use sayso_desk::{Delivery, LogFilter, Outcome, Route};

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

#[test]
fn of_two_waiters_one_is_released_and_the_other_is_denied_in_the_log() {
    let scratch = Scratch::new();
    let desk = &scratch.desk;
    let [first, second, third] = ["a"; 3].map(|id| scratch.held(Route::Release, id, "pay"));
    desk.decide("a", &reviewer("one"), Outcome::Allow.into()).unwrap();
    let delivery = || desk.record(first.call).unwrap().delivery.unwrap();

    assert_eq!(desk.answer(&first).unwrap().unwrap().effect, Outcome::Allow);
    assert_eq!(desk.answer(&second).unwrap().unwrap().reason_code.unwrap(), "duplicate_call");
    desk.record_hand_over(&second, &Delivery::Delivered).unwrap();
    assert!(matches!(delivery(), Delivery::Unknown { .. }));
    desk.record_hand_over(&first, &Delivery::Delivered).unwrap();
    desk.give_up(&third, "").unwrap();
    assert_eq!(delivery(), Delivery::Delivered);

    let logged = desk.log(&LogFilter::default(), 9).unwrap();
    let reason_codes: Vec<_> = logged.iter().map(|record| record.call.reason_code.as_deref()).collect();
    assert_eq!(reason_codes, [Some("duplicate_call"), Some("money")]);
    assert_eq!(desk.verify_log().unwrap().fault, None);
}

#[test]
fn an_allow_whose_waiter_died_with_it_is_unknown_and_not_released_again() {
    let scratch = Scratch::new();
    let ticket = scratch.held(Route::Release, "a", "pay");
    scratch.desk.decide("a", &reviewer("one"), Outcome::Allow.into()).unwrap();
    scratch.desk.answer(&ticket).unwrap();
    drop(ticket);
    scratch.desk.sweep().unwrap();
    let record = scratch.desk.find("a").unwrap();
    assert!(
        matches!(record.delivery, Some(Delivery::Unknown { .. })) && !record.write_back.unwrap().wrote_back
    );
    assert_eq!(scratch.answered(Route::Release, "a", "pay", "{}").reason_code.unwrap(), "duplicate_call");
}

#[test]
fn a_number_that_names_two_waiting_calls_decides_neither() {
    let scratch = Scratch::new();
    scratch.held(Route::Outbox, "7", "pay");
    scratch.held(Route::Outbox, "1", "pay");
    let decided = scratch.desk.decide("1", &reviewer("one"), Outcome::Allow.into());
    assert!(matches!(decided, Err(sayso_desk::Error::Ambiguous(_))));
    assert_eq!(scratch.desk.find("7").unwrap().call.tool_use_id, "7");
}
