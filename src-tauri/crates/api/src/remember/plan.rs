//! What a draft would change, and which calls it would then decide.

use std::sync::Arc;

use jiff::SignedDuration;
use sayso_agents::local::judge;
use sayso_desk::{CallId, Grant, GrantedSession, LONGEST_GRANT, Outcome, PolicyInForce, Record};
use sayso_policy::{Call, Clause, Effect, Input, PatternKind, Policy, Source, clauses};
use serde_json::{Value, json};

use super::{Draft, Reach};
use crate::{ApiError, Result, Scene};

/// The waiting call that an answer is remembered from.
pub struct Subject<'a> {
    pub scene: &'a Scene<'a>,
    pub record: Record,
    pub call: Call,
    /// Without grants: what is remembered must not lean on something that ends.
    pub in_force: Arc<PolicyInForce>,
    /// What [`Reach::Place`] means here.
    pub place: Option<String>,
    /// The agent asks although Sayso allowed the call. Only a grant answers that.
    pub agent_insists: bool,
}

pub enum Change {
    Grant(Grant),
    Policy(Policy),
}

pub struct Plan {
    pub change: Change,
    /// The grant's id, or those of the new rules. Never empty.
    pub ids: Vec<String>,
    pub effect: Effect,
    before: Arc<PolicyInForce>,
    after: Arc<PolicyInForce>,
}

/// A logged call as the engine saw it. `None` once it is pruned.
pub fn call_of(record: &Record) -> Option<Call> {
    let logged = &record.call;
    let input = Input::from_raw(logged.input.as_deref()?).ok()?;
    Some(logged.session.call(&logged.context, &logged.tool_name, input))
}

fn is_agents_prompt(record: &Record) -> bool {
    record.held.is_some() && record.call.reason_code.as_deref() == Some("agent_prompt")
}

/// Why nothing that is remembered here can answer this call.
pub fn why_out_of_reach(record: &Record) -> Option<&'static str> {
    let terms = record.held.as_ref().map(|held| &held.terms);
    if record.call.origin.is_some() || terms.is_some_and(|terms| terms.team.is_some()) {
        return Some("This call is the team's to decide, so a rule for it belongs in the team's policy.");
    }
    let is_observed = record.call.session.source == Source::Managed && terms?.open_elsewhere;
    is_observed.then_some("This connection only observes, so no rule or grant answers its calls.")
}

impl<'a> Subject<'a> {
    pub fn of(scene: &'a Scene<'a>, id: CallId) -> Result<Self> {
        let record = scene.desk.record(id)?;
        let call = call_of(&record).ok_or_else(|| ApiError::invalid("This call's input was pruned."))?;
        let session = &record.call.session;
        let place = match session.source {
            Source::Managed => session.agent.clone().filter(|agent| !agent.contains('*')),
            _ => session.project.as_deref().and_then(sayso_desk::repository_of),
        };
        let agent_insists = is_agents_prompt(&record)
            && scene.desk.judge_in(&session.id, &call)?.verdict.effect == Effect::Allow;
        Ok(Self { scene, in_force: scene.desk.policy()?, record, call, place, agent_insists })
    }

    pub fn is_hosted(&self) -> bool {
        self.call.source == Source::Managed
    }

    pub fn plan(&self, draft: &Draft, message: Option<&str>) -> Result<Plan> {
        if let Some(why) = &self.in_force.broken {
            return Err(ApiError::invalid(why));
        }
        let mut patterns = draft.patterns.clone();
        patterns.retain(|pattern| pattern.kind == PatternKind::Any || !pattern.text.trim().is_empty());
        let (exceptions, own): (Vec<_>, Vec<_>) = clauses(&patterns)
            .map_err(ApiError::invalid)?
            .into_iter()
            .partition(|it| it.except_from.is_some());
        if own.is_empty() {
            return Err(ApiError::invalid("The rule needs a pattern."));
        }
        let scope = self.scope(draft)?;
        let rule = |clause: &Clause| {
            let fields = [
                ("input", clause.input.clone()),
                ("scope", scope.clone()),
                ("message", message.map(Value::from)),
            ];
            let given = fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
            Value::Object([("tool".to_owned(), json!(clause.tool))].into_iter().chain(given).collect())
        };
        let rules: Vec<_> = own.iter().map(rule).collect();
        let before = Arc::clone(&self.in_force);
        let (ids, after, change) = match draft.reach {
            Reach::Session | Reach::Time if exceptions.is_empty() => {
                let grant = self.grant(draft, rules)?;
                (
                    vec![grant.id.clone()],
                    Arc::clone(&before).with_grants(vec![grant.clone()])?,
                    Change::Grant(grant),
                )
            }
            Reach::Place | Reach::Everywhere if exceptions.is_empty() || draft.reach == Reach::Everywhere => {
                let (ids, policy) =
                    amended(&before.policy, draft.outcome, rules, &exceptions).map_err(ApiError::invalid)?;
                (ids, Arc::new(before.with_policy(policy.clone())), Change::Policy(policy))
            }
            _ => return Err(ApiError::invalid("An exception to a rule holds everywhere, and for good.")),
        };
        Ok(Plan { change, ids, effect: draft.outcome.into(), before, after })
    }

    fn scope(&self, draft: &Draft) -> Result<Option<Value>> {
        Ok(match (draft.reach, &self.place, self.is_hosted()) {
            (Reach::Place, None, _) => {
                return Err(ApiError::invalid("This call belongs to no repository or agent."));
            }
            (Reach::Place, Some(agent), true) => Some(json!({ "source": Source::Managed, "agent": agent })),
            (Reach::Everywhere, _, true) if draft.outcome == Outcome::Allow => {
                Some(json!({ "source": Source::Managed }))
            }
            (Reach::Place | Reach::Time, Some(repository), false) => Some(json!({ "project": repository })),
            _ => None,
        })
    }

    fn grant(&self, draft: &Draft, rules: Vec<Value>) -> Result<Grant> {
        let session = GrantedSession { source: self.call.source, id: self.record.call.session.id.clone() };
        let (session, lasts) = match draft.reach {
            Reach::Time => {
                (self.is_hosted().then_some(session), SignedDuration::from_mins(draft.minutes.into()))
            }
            _ => (Some(session), LONGEST_GRANT),
        };
        Ok(Grant::new((draft.outcome, rules), session, lasts, &self.scene.caller.reviewer, draft.call)?)
    }
}

fn amended(
    policy: &Policy,
    effect: Outcome,
    rules: Vec<Value>,
    exceptions: &[Clause],
) -> Result<(Vec<String>, Policy), String> {
    let mut policy = policy.with_version(policy.version().saturating_add(1))?;
    for Clause { except_from, input, .. } in exceptions {
        let rule_id = except_from.as_deref().unwrap_or_default();
        if let Some(why) = why_no_exception(&policy, rule_id) {
            return Err(why);
        }
        policy = policy.with_exception(rule_id, input.as_ref().ok_or("An exception needs a pattern.")?)?;
    }
    let (mut ids, mut whole) = (Vec::new(), Vec::new());
    for rule in rules {
        let condition = |field: &str, keyword: &str| rule["input"][field].get(keyword).map(Value::to_string);
        let tool = rule["tool"].as_str().unwrap_or_default().trim_start_matches("mcp__");
        let detail =
            condition("file_path", "path").or_else(|| condition("url", "domain")).unwrap_or_default();
        let words = condition("command", "runs").unwrap_or_else(|| format!("{tool} {detail}"));
        // An id is logged with every call and never masked.
        let words = sayso_desk::text::masked(&words);
        let id = policy.unused_id(&format!("{} {words}", Effect::from(effect).as_str()), &ids);
        let head = [("id".to_owned(), json!(id)), ("effect".to_owned(), json!(effect))];
        whole.push(Value::Object(
            head.into_iter().chain(rule.as_object().cloned().unwrap_or_default()).collect(),
        ));
        ids.push(id);
    }
    Ok((ids, policy.with_rules(&whole)?))
}

/// One reviewer may make an exception only to a rule that one reviewer may answer.
pub fn why_no_exception(policy: &Policy, rule_id: &str) -> Option<String> {
    let rule = policy.rules_in_force().into_iter().map(|it| it.rule).find(|rule| rule["id"] == rule_id);
    let why = match rule.unwrap_or_default() {
        rule if rule["effect"] != "ask" => "is no ask rule of this policy",
        rule if !rule["reviewers"].is_null() => "names its reviewers, so each call needs their answer",
        _ if rule_id.starts_with("guard/") => "guards the agent's own settings, and always asks",
        _ => return None,
    };
    Some(format!("The rule {rule_id} {why}."))
}

impl Plan {
    /// The rule that still holds this call back, if one does.
    pub fn holder_of(&self, call: &Call) -> Option<String> {
        let verdict = judge(&self.after, call).verdict;
        verdict.rule_id.filter(|_| verdict.effect == Effect::Ask)
    }

    /// Whether the change, and nothing that was there before it, gives this call its effect.
    pub fn decides(&self, record: &Record) -> bool {
        let session = &record.call.session;
        let is_out_of_reach =
            matches!(&self.change, Change::Grant(it) if !it.reaches(session.source, &session.id));
        let Some(call) = call_of(record).filter(|_| !is_out_of_reach && why_out_of_reach(record).is_none())
        else {
            return false;
        };
        let after = judge(&self.after, &call);
        let mut deciding =
            after.verdict.parts.iter().map(|part| &part.rule_id).chain([&after.verdict.rule_id]);
        let is_named = deciding.any(|id| id.as_ref().is_some_and(|id| self.ids.contains(id)));
        // An exception can hand a call to an allow that was there already.
        let may_differ = is_named || record.held.is_some();
        after.verdict.effect == self.effect
            && may_differ
            && (judge(&self.before, &call).verdict.effect != self.effect
                || (is_agents_prompt(record) && after.granted_prompt(&call).is_some()))
    }
}
