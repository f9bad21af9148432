//! Made-up calls, sent through the real engine into a store that is thrown away.

use std::sync::Arc;

use sayso_desk::{Conversation, Desk, Hold, Home, Judgement, Request, Route, write_atomically};
use sayso_policy::{Call, Effect, Input, Source, Surroundings, Tool, Verdict};
use serde::Deserialize;
use serde_json::Value;

use crate::api::lock;
use crate::place::Place;
use crate::{ApiError, DeskEvent, Nothing, Result, Scene};

#[derive(Deserialize)]
struct MadeUpSession {
    source: Source,
    title: String,
    project: Option<String>,
    agent: Option<String>,
    branch: Option<String>,
    user_asked: String,
    calls: Vec<MadeUpCall>,
}

#[derive(Deserialize)]
struct MadeUpCall {
    tool: String,
    input: Input,
    agent_said: Option<String>,
    evaluated_permission: Option<String>,
    evaluation: Option<Value>,
}

pub fn start(scene: &Scene, _: Nothing) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("sayso-sample-").tempdir().map_err(ApiError::unavailable)?;
    let home = Home::at(folder.path());
    write_atomically(&home.policy_path(), include_bytes!("sample/policy.json"))?;
    let desk = Desk::open(&home)?;
    let sessions: Vec<MadeUpSession> = serde_json::from_str(include_str!("sample/sessions.json"))?;
    for (number, session) in sessions.iter().enumerate() {
        for (index, call) in session.calls.iter().enumerate() {
            submit(&desk, session, call, (format!("sample-{number}"), format!("sample-{number}-{index}")))?;
        }
    }
    scene.api.set_sample(Some(Place::open(home, Some(folder), Arc::clone(&scene.api.listener))));
    Ok(())
}

pub fn end(scene: &Scene, _: Nothing) -> Result<()> {
    scene.api.end_sample();
    Ok(())
}

impl crate::Api {
    /// Goes back to the real desk, and deletes the sample's store.
    pub fn end_sample(&self) {
        self.set_sample(None);
    }

    fn set_sample(&self, sample: Option<Arc<Place>>) {
        *lock(&self.sample) = sample;
        self.emit(DeskEvent::Status);
        self.emit(DeskEvent::Changed);
    }
}

fn submit(desk: &Desk, session: &MadeUpSession, made_up: &MadeUpCall, ids: (String, String)) -> Result<()> {
    let mut call = Call::new(session.source, Tool::named(&made_up.tool), made_up.input.clone());
    (call.cwd, call.project) = (session.project.clone(), session.project.clone());
    call.agent_name = session.agent.clone();
    let (route, judgement) = match made_up.evaluated_permission.as_deref() {
        Some("deny") => {
            let verdict = Verdict::without_rule(Effect::Deny, "high_risk", "The platform denied it.");
            (Route::Platform, Judgement::without_policy(verdict))
        }
        _ => (Route::Outbox, desk.policy()?.judge_in(&call, &Surroundings::default()).asking_if_undecided()),
    };
    let mut request = Request::new(call, ids.0, ids.1, route);
    request.session_title = Some(session.title.clone());
    request.context.evaluated_permission = made_up.evaluated_permission.clone();
    request.context.evaluation = made_up.evaluation.clone();
    let conversation = Conversation {
        branch: session.branch.clone(),
        user_asked: Some(session.user_asked.clone()),
        agent_said: made_up.agent_said.clone(),
    };
    desk.submit(&request, &judgement, Some(Hold { conversation, ..Hold::default() }))?;
    Ok(())
}
