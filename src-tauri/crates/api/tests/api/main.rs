//! The operations, asked for as the page asks: as JSON, with no window.

mod attention;
mod queue;
mod remember;

use sayso_api::{Access, Api, ApiError, Caller};
use sayso_desk::{CallId, Channel, Desk, Hold, Home, Request, Reviewer, Route};
use sayso_policy::{Call, Input, Source, Tool};
use serde_json::Value;

pub struct Rig {
    pub folder: tempfile::TempDir,
    pub desk: Desk,
    pub api: Api,
}

#[expect(clippy::unwrap_used, reason = "a rig that cannot be set up fails its test")]
impl Rig {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().join("sayso"));
        Self { desk: Desk::open(&home).unwrap(), api: Api::new(home, |_| {}), folder }
    }

    fn hold_on(&self, terms: Hold, session: &str, tool: &str, input: &str) -> CallId {
        let call = Call::new(Source::Ask, Tool::named(tool), Input::parse(input).unwrap());
        let judgement = self.desk.judge(&call).unwrap().asking_if_undecided();
        let id = format!("call-{}", self.desk.log_position().unwrap());
        self.desk
            .submit(&Request::new(call, session, id, Route::Outbox), &judgement, Some(terms))
            .unwrap()
            .call
    }

    fn hold(&self, tool: &str, input: &str) -> CallId {
        self.hold_on(Hold::default(), "main", tool, input)
    }

    fn ask_as(&self, access: Access, op: &str, args: Value) -> Result<Value, ApiError> {
        let caller = Caller { reviewer: Reviewer::local(Channel::Window), access };
        let request = serde_json::from_value(serde_json::json!({ "op": op, "args": args })).unwrap();
        self.api.dispatch(&caller, request).map(|reply| serde_json::from_str(&reply).unwrap())
    }

    fn ask(&self, op: &str, args: Value) -> Value {
        self.ask_as(Access::Machine, op, args).unwrap()
    }

    fn approval_id(&self, call: CallId) -> String {
        self.desk.record(call).unwrap().held.unwrap().approval_id
    }
}
