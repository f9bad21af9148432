use sayso_desk::{Channel, Desk, Hold, Home, Request, Reviewer, Route, Submitted, Ticket, WriteBack};
use sayso_policy::{Call, Input, Source, Tool};
use tempfile::TempDir;

const POLICY: &str = r#"{"version": 3, "default": "ask", "rules": [
    {"id": "look", "effect": "allow", "tool": "look"},
    {"id": "wipe", "effect": "deny", "tool": "wipe", "reason_code": "too_risky"},
    {"id": "pay", "effect": "ask", "tool": "pay", "reason_code": "money"},
    {"id": "hurry", "effect": "ask", "tool": "hurry", "expires_in": "1s"}
]}"#;

pub struct Scratch {
    pub desk: Desk,
    pub home: Home,
    _folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let home = Home::at(folder.path());
        std::fs::write(home.policy_path(), POLICY).unwrap();
        Self { desk: Desk::open(&home).unwrap(), home, _folder: folder }
    }

    pub fn submit(&self, route: Route, id: &str, tool: &str, input: &str) -> Submitted {
        let call = Call::new(Source::Ask, Tool::named(tool), Input::parse(input).unwrap());
        let judgement = self.desk.judge(&call).unwrap();
        self.desk
            .submit(&Request::new(call, "session", id, route), &judgement, Some(Hold::default()))
            .unwrap()
            .state
    }

    pub fn held(&self, route: Route, id: &str, tool: &str) -> Ticket {
        match self.submit(route, id, tool, "{}") {
            Submitted::Held(ticket) => ticket,
            other => panic!("not held: {other:?}"),
        }
    }

    pub fn answered(&self, route: Route, id: &str, tool: &str, input: &str) -> WriteBack {
        match self.submit(route, id, tool, input) {
            Submitted::Answered(answer) => answer,
            other => panic!("not answered: {other:?}"),
        }
    }

    /// Changes the store behind the desk's back.
    pub fn tamper(&self, sql: &str) {
        rusqlite::Connection::open(self.home.store_path()).unwrap().execute_batch(sql).unwrap();
    }
}

pub fn reviewer(name: &str) -> Reviewer {
    Reviewer { actor: format!("user:{name}"), channel: Channel::Cli }
}
