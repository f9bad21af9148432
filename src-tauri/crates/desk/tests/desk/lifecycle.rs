use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sayso_desk::{Answer, Change, Closing, Delivery, Desk, Error, Outcome, Route, Status, Submitted};

use crate::scratch::{Scratch, reviewer};

const LONG: Duration = Duration::from_secs(60);

#[test]
fn a_denial_tells_the_agent_the_message_and_never_the_note() {
    let scratch = Scratch::new();
    let ticket = scratch.held(Route::Release, "a", "pay");
    let answer =
        Answer { outcome: Outcome::Deny, message: Some("Too much.".into()), note: Some("private".into()) };
    scratch.desk.decide(&ticket.approval_id, &reviewer("one"), answer).unwrap();
    assert_eq!(
        scratch.desk.wait(&ticket, LONG).unwrap().unwrap().message.unwrap(),
        "Denied by a reviewer, held by rule pay (money). Too much. Do not retry this call."
    );
}

#[test]
fn of_reviewers_who_race_one_wins_and_the_others_are_told_who() {
    let scratch = Scratch::new();
    let id = scratch.held(Route::Outbox, "a", "pay").approval_id;
    let results: Vec<_> = std::thread::scope(|scope| {
        let (home, id) = (&scratch.home, &id);
        let decide =
            move |n: u8| Desk::open(home)?.decide(id, &reviewer(&n.to_string()), Outcome::Allow.into());
        let racers: Vec<_> = (0..8).map(|n| scope.spawn(move || decide(n))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    let winner = scratch.desk.find(&id).unwrap().decision.unwrap();
    let told =
        |result: &&_| matches!(result, Err(Error::AlreadyDecided { decision, .. }) if **decision == winner);
    assert_eq!((results.iter().flatten().count(), results.iter().filter(told).count()), (1, 7));
}

#[test]
fn an_approval_after_the_deadline_expires_the_call_instead() {
    let scratch = Scratch::new();
    let ticket = scratch.held(Route::Outbox, "a", "pay");
    scratch.tamper("UPDATE approvals SET expires_at = 1");
    let late = scratch.desk.decide(&ticket.approval_id, &reviewer("one"), Outcome::Allow.into());
    assert!(matches!(late, Err(Error::AlreadyDecided { status: Status::Expired, .. })));
    let answer = scratch.desk.outbox().unwrap().remove(0).write_back.unwrap();
    assert_eq!((answer.effect, answer.reason_code.as_deref()), (Outcome::Deny, Some("approval_expired")));
}

#[test]
fn a_waiter_keeps_its_own_deadline() {
    let scratch = Scratch::new();
    let answer = scratch.desk.wait(&scratch.held(Route::Release, "a", "hurry"), LONG).unwrap().unwrap();
    assert_eq!(
        answer.message.unwrap(),
        "Denied because nobody answered in time, held by rule hurry (approval_expired). Do not retry this call."
    );
}

#[test]
fn a_call_without_a_waiter_cannot_be_approved() {
    let scratch = Scratch::new();
    let id = scratch.held(Route::Reply, "a", "pay").approval_id.clone();
    let refusal = scratch.desk.decide(&id, &reviewer("one"), Outcome::Allow.into()).unwrap_err();
    assert!(refusal.to_string().contains("withdrawn"), "{refusal}");
}

#[test]
fn an_approval_that_its_waiter_never_took_is_recorded_as_without_effect() {
    let scratch = Scratch::new();
    let ticket = scratch.held(Route::Reply, "a", "pay");
    scratch.desk.decide("a", &reviewer("one"), Outcome::Allow.into()).unwrap();
    drop(ticket);
    scratch.desk.sweep().unwrap();
    let record = scratch.desk.find("a").unwrap();
    assert!(matches!(record.delivery, Some(Delivery::Gone { .. })));
    assert_eq!((record.status(), record.write_back.unwrap().wrote_back), (Some(Status::Approved), false));
}

#[test]
fn an_answer_stays_in_the_outbox_until_its_fate_is_known() {
    let scratch = Scratch::new();
    let bell = scratch.desk.listen().unwrap();
    assert!(!scratch.answered(Route::Outbox, "a", "wipe", "{}").wrote_back);
    assert_eq!(bell.wait(LONG), Some(Change::Queue));
    let call = scratch.desk.outbox().unwrap()[0].call.id;
    scratch.desk.record_delivery(call, &Delivery::Sent).unwrap();
    assert_eq!(scratch.desk.outbox().unwrap().len(), 1);
    scratch.desk.record_delivery(call, &Delivery::Delivered).unwrap();
    assert!(scratch.desk.outbox().unwrap().is_empty());
    assert!(scratch.desk.record(call).unwrap().write_back.unwrap().wrote_back);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    /// Whatever happens in whatever order, the first ending is the only one, and an allow is handed out once.
    #[test]
    fn one_call_has_one_outcome(steps in prop::collection::vec((0..3usize, 0..5u8), 1..25)) {
        let scratch = Scratch::new();
        let ids = ["a", "b", "c"];
        let tickets = ids.map(|id| scratch.held(Route::Release, id, "pay"));
        let (mut expected, mut releases) = ([Status::Pending; 3], [0; 3]);
        for (n, step) in steps {
            let decide = |outcome: Outcome| scratch.desk.decide(ids[n], &reviewer("one"), outcome.into()).is_ok();
            let close = |closing| scratch.desk.close(tickets[n].call, closing).unwrap();
            let (ending, accepted) = match step {
                0 => (Status::Approved, decide(Outcome::Allow)),
                1 => (Status::Denied, decide(Outcome::Deny)),
                2 => (Status::Expired, close(Closing::Expired)),
                3 => (Status::Expired, close(Closing::Withdrawn { why: String::new() })),
                _ => {
                    let answer = match scratch.submit(Route::Release, ids[n], "pay", "{}") {
                        Submitted::Held(ticket) => scratch.desk.answer(&ticket).unwrap(),
                        Submitted::Answered(answer) => Some(answer),
                        Submitted::Passed => None,
                    };
                    let allowed = answer.is_some_and(|answer| answer.effect == Outcome::Allow);
                    prop_assert_eq!(allowed, expected[n] == Status::Approved && releases[n] == 0);
                    releases[n] += u32::from(allowed);
                    continue;
                }
            };
            prop_assert_eq!(accepted, expected[n] == Status::Pending);
            if accepted {
                expected[n] = ending;
            }
            prop_assert_eq!(scratch.desk.find(ids[n]).unwrap().status(), Some(expected[n]));
        }
        prop_assert_eq!(scratch.desk.verify_log().unwrap().fault, None);
    }
}
