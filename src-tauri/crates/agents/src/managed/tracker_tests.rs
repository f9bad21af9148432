use serde_json::{Value, json};

use super::*;

/// An event at the given second, which also makes its id unless it has one.
fn at(second: i64, mut event: Value) -> Value {
    event["processed_at"] = json!(jiff::Timestamp::from_second(second).unwrap());
    if event.get("id").is_none() {
        event["id"] = json!(format!("{}-{second}", event["type"].as_str().unwrap()));
    }
    event
}

fn call(thread: Option<&str>) -> Value {
    json!({"type": "agent.tool_use", "id": "c", "name": "bash", "input": {}, "evaluated_permission": "ask",
        "session_thread_id": thread})
}

fn idle(reason: &str, ids: &[&str]) -> Value {
    json!({"type": "session.status_idle", "stop_reason": {"type": reason, "event_ids": ids}})
}

fn thread_idle(thread: &str, ids: &[&str]) -> Value {
    json!({"type": "session.thread_status_idle", "session_thread_id": thread, "stop_reason": {"event_ids": ids}})
}

fn confirm(id: &str, result: &str) -> Value {
    json!({"type": "user.tool_confirmation", "id": id, "tool_use_id": "c", "result": result})
}

fn error_result() -> Value {
    json!({"type": "agent.tool_result", "tool_use_id": "c", "is_error": true})
}

fn answered(id: &str, allow: bool) -> State {
    State::Answered(Answer { event_id: Some(id.to_owned()), allow, message: None })
}

fn parsed(events: &[Value]) -> Vec<Event> {
    events.iter().map(|event| Event::parse(&event.to_string()).unwrap()).collect()
}

fn state_after(events: &[Value], origin: Origin) -> State {
    let mut tracker = Tracker::default();
    tracker.absorb(parsed(events), origin);
    tracker.state("c")
}

#[test]
fn a_state_holds_whatever_the_order_and_however_often_events_come() {
    let cases = [
        (vec![call(None)], State::Waiting),
        (vec![idle("end_turn", &[]), call(None), idle("requires_action", &["c"])], State::Waiting),
        (vec![call(None), idle("retries_exhausted", &[])], State::Waiting),
        (vec![call(None), idle("requires_action", &["other"])], State::Waiting),
        (vec![call(None), idle("end_turn", &[])], State::Lapsed(Lapse::TurnEnded)),
        (vec![call(None), idle("end_turn", &[]), idle("requires_action", &["c"])], State::Waiting),
        (vec![call(None), error_result()], State::Lapsed(Lapse::Closed { is_error: true })),
        (vec![call(None), confirm("x", "deny"), confirm("y", "allow"), error_result()], answered("x", false)),
        (vec![call(None), confirm("x", "allow"), idle("end_turn", &[])], answered("x", true)),
        (vec![call(None), idle("end_turn", &[]), confirm("x", "allow")], State::Lapsed(Lapse::TurnEnded)),
        (
            vec![call(None), idle("end_turn", &[]), confirm("x", "allow"), idle("end_turn", &[])],
            State::Lapsed(Lapse::TurnEnded),
        ),
        (vec![call(Some("t")), thread_idle("t", &["c"]), thread_idle("u", &[])], State::Waiting),
        (
            vec![call(Some("t")), thread_idle("t", &["c"]), thread_idle("t", &[])],
            State::Lapsed(Lapse::ThreadMovedOn),
        ),
        (vec![call(None), json!({"type": "session.status_terminated"})], State::Lapsed(Lapse::Terminated)),
        (vec![idle("requires_action", &["c"])], State::Unknown),
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for (events, expected) in cases {
        let events: Vec<_> = (1..).zip(events).map(|(second, event)| at(second, event)).collect();
        for _ in 0..200 {
            let mut arrivals = [events.clone(), events.clone()].concat();
            random.shuffle(&mut arrivals);
            let (mut tracker, mut announced) = (Tracker::default(), 0);
            for event in parsed(&arrivals) {
                let origin = if random.bool() { Origin::Stream } else { Origin::History };
                announced += tracker.absorb([event], origin).calls.len();
            }
            assert_eq!(tracker.state("c"), expected, "{arrivals:#?}");
            assert_eq!(announced, usize::from(expected != State::Unknown));
        }
    }
}

#[test]
fn between_equal_times_only_the_stream_can_end_a_wait() {
    let events = [at(1, call(None)), at(1, idle("end_turn", &[]))];
    assert_eq!(state_after(&events, Origin::Stream), State::Lapsed(Lapse::TurnEnded));
    assert_eq!(state_after(&events, Origin::History), State::Waiting);
    let repeated = [at(1, idle("end_turn", &[])), at(1, call(None)), at(1, idle("end_turn", &[]))];
    assert_eq!(state_after(&repeated, Origin::Stream), State::Waiting);
}

#[test]
fn a_queued_confirmation_counts_and_merges_with_its_stamped_copy() {
    assert_eq!(state_after(&[at(1, call(None)), confirm("x", "allow")], Origin::Stream), answered("x", true));
    let overtaken =
        [at(1, call(None)), confirm("x", "allow"), at(2, confirm("y", "deny")), at(3, confirm("x", "allow"))];
    assert_eq!(state_after(&overtaken, Origin::Stream), answered("y", false));
}

#[test]
fn an_id_that_came_before_its_call_is_missed_until_the_call_comes() {
    let mut tracker = Tracker::default();
    tracker.absorb(parsed(&[at(2, idle("requires_action", &["c"]))]), Origin::Stream);
    assert_eq!(tracker.missing_calls(), 1);
    tracker.absorb(parsed(&[at(1, call(None))]), Origin::History);
    assert_eq!(tracker.missing_calls(), 0);
}

#[test]
fn a_call_carries_what_was_said_before_it_and_not_after() {
    let said = |kind: &str, text: &str| json!({"type": kind, "content": [{"type": "text", "text": text}]});
    let events = [
        said("user.message", "Ship it"),
        said("agent.message", "Deploying"),
        call(None),
        said("agent.message", "Later"),
    ];
    let news = Tracker::default().absorb(parsed(&events), Origin::History);
    assert_eq!(news.calls[0].user_said.as_deref(), Some("Ship it"));
    assert_eq!(news.calls[0].agent_said.as_deref(), Some("Deploying"));
}

#[test]
fn a_session_is_finished_only_if_its_newest_event_surely_ends_a_turn() {
    assert!(is_finished(&parsed(&[at(2, idle("end_turn", &[])), at(1, call(None))])));
    assert!(!is_finished(&parsed(&[at(1, idle("end_turn", &[])), at(1, call(None))])));
    assert!(!is_finished(&parsed(&[at(2, idle("retries_exhausted", &[])), at(1, idle("end_turn", &[]))])));
}
