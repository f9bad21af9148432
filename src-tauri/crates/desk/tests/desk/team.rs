use jiff::SignedDuration;
use sayso_desk::team::{Address, Link, Role, Standing};
use sayso_desk::{
    CallId, Channel, Desk, Error, Grant, Hold, Home, Outcome, Request, Reviewer, Route, Submitted,
};
use sayso_policy::{Call, Effect, Input, Source, Tool};
use serde_json::json;

fn join(home: &Home, policy: serde_json::Value) {
    let standing = Standing {
        member: "ann".into(),
        role: Role::Admin,
        version: String::new(),
        policy: policy.to_string(),
        policy_broken: None,
        hosted: Vec::new(),
    };
    let link = Link {
        id: "test".into(),
        address: Address { url: String::new(), fingerprint: String::new(), renewable: false },
        machine: "laptop".into(),
        projects: Vec::new(),
        since: 0,
        joined_at: jiff::Timestamp::now(),
        runner_key: None,
        standing,
        trouble: None,
    };
    link.save(home).unwrap();
}

#[test]
fn neither_a_grant_nor_a_local_answer_gets_past_the_team() {
    let folder = tempfile::tempdir().unwrap();
    let desk = Desk::open(&Home::at(folder.path())).unwrap();
    let me = Reviewer::local(Channel::Window);
    let rules = (Outcome::Allow, vec![json!({ "tool": "pay" })]);
    desk.give(&Grant::new(rules, None, SignedDuration::from_hours(1), &me, CallId(1)).unwrap(), &me).unwrap();
    let call = Call::new(Source::Ask, Tool::named("pay"), Input::parse("{}").unwrap());
    assert_eq!(desk.judge_in("s", &call).unwrap().verdict.effect, Effect::Allow);

    let rule = json!({ "id": "pay", "effect": "ask", "tool": "pay", "reviewers": { "count": 2 } });
    join(desk.home(), json!({ "version": 1, "default": "inherit", "rules": [rule] }));
    let judgement = desk.judge_in("s", &call).unwrap();
    let request = Request::new(call, "s", "a", Route::Release);
    let Submitted::Held(ticket) = desk.submit(&request, &judgement, Some(Hold::default())).unwrap().state
    else {
        panic!("the grant lifted the team's rule");
    };
    assert!(matches!(desk.decide(&ticket.approval_id, &me, Outcome::Allow.into()), Err(Error::NotYours(_))));
    assert!(desk.record(ticket.call).unwrap().held.unwrap().approved_by.is_empty());
}
