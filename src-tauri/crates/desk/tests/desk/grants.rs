use jiff::SignedDuration;
use sayso_desk::{CallId, Error, Grant, GrantedSession, Judgement, LogFilter, Outcome, Request, Route};
use sayso_policy::{Call, Effect, Input, Source, Tool};
use serde_json::{Value, json};

use crate::scratch::{Scratch, reviewer};

const HOUR: SignedDuration = SignedDuration::from_hours(1);

fn give(
    scratch: &Scratch,
    effect: Outcome,
    rule: Value,
    session: Option<Source>,
    lasts: SignedDuration,
) -> Grant {
    let session = session.map(|source| GrantedSession { source, id: "one".into() });
    let grant = Grant::new((effect, vec![rule]), session, lasts, &reviewer("ada"), CallId(1)).unwrap();
    scratch.desk.give(&grant, &reviewer("ada")).unwrap();
    grant
}

fn call(source: Source, tool: &str, input: Value) -> Call {
    Call::new(source, Tool::named(tool), Input::parse(&input.to_string()).unwrap())
}

fn judge(scratch: &Scratch, session: &str, call: &Call) -> Judgement {
    scratch.desk.policy_in(call.source, session).unwrap().judge(call)
}

fn effect(scratch: &Scratch, source: Source, session: &str, tool: &str) -> Effect {
    judge(scratch, session, &call(source, tool, json!({}))).verdict.effect
}

#[test]
fn a_grant_lifts_no_deny_and_no_ask() {
    let scratch = Scratch::new();
    give(&scratch, Outcome::Allow, json!({ "tool": ["wipe", "pay", "other"] }), None, HOUR);
    let effects = || ["wipe", "pay", "other"].map(|tool| effect(&scratch, Source::Ask, "one", tool));
    assert_eq!(effects(), [Effect::Deny, Effect::Ask, Effect::Allow]);

    let two = json!({ "id": "two", "effect": "ask", "tool": "pay", "reviewers": { "count": 2 } });
    let strict = json!({ "version": 4, "default": "deny", "rules": [two] });
    std::fs::write(scratch.home.policy_path(), strict.to_string()).unwrap();
    assert_eq!(effects(), [Effect::Deny, Effect::Ask, Effect::Deny]);
    let pay = call(Source::ClaudeCode, "pay", json!({}));
    assert!(judge(&scratch, "one", &pay).granted_prompt(&pay).is_none());

    std::fs::write(scratch.home.policy_path(), "{").unwrap();
    assert_eq!(effects()[2], Effect::Ask);
}

#[test]
fn a_grant_holds_only_for_its_session_or_time() {
    let scratch = Scratch::new();
    give(&scratch, Outcome::Allow, json!({ "tool": "local" }), Some(Source::Ask), HOUR);
    give(&scratch, Outcome::Allow, json!({ "tool": "hosted" }), Some(Source::Managed), HOUR);
    give(&scratch, Outcome::Allow, json!({ "tool": "timed" }), None, HOUR);
    give(&scratch, Outcome::Allow, json!({ "tool": "over" }), None, SignedDuration::ZERO);
    let allowed = |source, session| {
        let tools = ["local", "hosted", "timed", "over"].into_iter();
        tools.filter(|tool| effect(&scratch, source, session, tool) == Effect::Allow).collect::<Vec<_>>()
    };
    assert_eq!(allowed(Source::Ask, "one"), ["local", "timed"]);
    assert_eq!(allowed(Source::Ask, "two"), ["timed"]);
    assert_eq!(allowed(Source::Mcp, "one"), ["timed"]);
    assert_eq!(allowed(Source::Managed, "one"), ["hosted"]);
    assert_eq!(allowed(Source::Managed, "two"), [""; 0]);
}

#[test]
fn the_record_names_the_grant_and_its_giver_and_revoking_ends_it() {
    let scratch = Scratch::new();
    for (outcome, tool, otherwise) in
        [(Outcome::Allow, "other", Effect::Ask), (Outcome::Deny, "look", Effect::Allow)]
    {
        let grant = give(&scratch, outcome, json!({ "tool": tool }), None, HOUR);
        let request = Request::new(call(Source::Ask, tool, json!({})), "one", tool, Route::Release);
        scratch.desk.submit(&request, &judge(&scratch, "one", &request.call), None).unwrap();
        let filter = LogFilter { actor: Some("user:ada".into()), ..LogFilter::default() };
        let record = scratch.desk.log(&filter, 1).unwrap().remove(0);
        assert_eq!((record.effect(), record.actor()), (outcome.into(), Some("user:ada")));
        assert_eq!(record.call.rule_id.as_ref(), Some(&grant.id));

        assert_eq!(scratch.desk.revoke(&grant.id, &reviewer("bo")).unwrap(), grant);
        assert_eq!(effect(&scratch, Source::Ask, "one", tool), otherwise);
        assert!(matches!(scratch.desk.revoke(&grant.id, &reviewer("bo")), Err(Error::NoGrant(_))));
    }
    assert!(scratch.desk.verify_log().unwrap().ok);
    scratch.tamper("UPDATE head SET grants = '[[1, 9000000000000]]'");
    assert!(!scratch.desk.verify_log().unwrap().ok);
}

#[test]
fn an_agents_own_prompt_is_answered_only_by_grants_that_cover_all_of_it() {
    let scratch = Scratch::new();
    let runs = |pattern| json!({ "command": { "runs": pattern } });
    let push = json!({ "id": "push", "effect": "allow", "tool": "Bash", "input": runs("git push") });
    let policy = json!({ "version": 1, "default": "inherit", "rules": [push] });
    std::fs::write(scratch.home.policy_path(), policy.to_string()).unwrap();
    give(&scratch, Outcome::Allow, json!({ "tool": "Bash", "input": runs("make *") }), None, HOUR);
    for (command, is_answered) in [("make all", true), ("git push", false), ("make all && git push", false)] {
        let call = call(Source::ClaudeCode, "Bash", json!({ "command": command }));
        let judgement = judge(&scratch, "one", &call);
        assert_eq!(judgement.verdict.effect, Effect::Allow);
        assert_eq!(judgement.granted_prompt(&call).is_some(), is_answered, "{command}");
    }
}

#[test]
fn a_rule_for_a_repository_holds_in_its_worktrees_and_not_in_a_folder_that_claims_to_be_one() {
    let (scratch, folder) = (Scratch::new(), tempfile::tempdir().unwrap());
    let root = folder.path().canonicalize().unwrap();
    let at = |path: &str| root.join(path).to_str().unwrap().to_owned();
    for path in ["main/.git/worktrees/side", "side/src", "liar"] {
        std::fs::create_dir_all(at(path)).unwrap();
    }
    std::fs::write(at("main/.git/worktrees/side/gitdir"), at("side/.git") + "\n").unwrap();
    for claim in ["side/.git", "liar/.git"] {
        std::fs::write(at(claim), format!("gitdir: {}\n", at("main/.git/worktrees/side"))).unwrap();
    }
    let repository = sayso_desk::repository_of(&at("side/src")).unwrap();
    assert_eq!(repository, at("main"));
    give(
        &scratch,
        Outcome::Allow,
        json!({ "tool": "other", "scope": { "project": repository } }),
        None,
        HOUR,
    );
    for (project, expected) in [("main", Effect::Allow), ("side/src", Effect::Allow), ("liar", Effect::Ask)] {
        let call = Call { cwd: Some(at(project)), ..call(Source::Ask, "other", json!({})) };
        assert_eq!(judge(&scratch, "one", &call).verdict.effect, expected, "{project}");
    }
}
