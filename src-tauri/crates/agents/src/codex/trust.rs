//! Codex silently skips a hook until it is trusted. Its app server says which are, and records trust.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::local::hook_file::HookFile;

const ANSWER_WITHIN: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    #[error("cannot run `codex`: {0}")]
    Run(#[from] io::Error),
    #[error("`codex app-server` {0}")]
    Refused(String),
}

/// Trusts Sayso's own hook in the user's file, and no other, as `/hooks` in Codex would.
pub fn trust(file: &HookFile) -> Result<(), TrustError> {
    let mut codex = AppServer::start()?;
    let folder = file.path.parent().unwrap_or(Path::new("."));
    let ours = codex.our_hook(file, folder)?;
    let hook = ours.ok_or_else(|| TrustError::Refused("does not list the hook".to_owned()))?;
    if !runs(&hook) {
        let state = json!({ hook["key"].as_str().unwrap_or_default(): { "trusted_hash": hook["currentHash"], "enabled": true } });
        codex.ask(
            "config/value/write",
            json!({ "keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert" }),
        )?;
    }
    Ok(())
}

/// Whether a session in `folder` would run Sayso's hook.
pub fn is_active(file: &HookFile, folder: &Path) -> Result<bool, TrustError> {
    Ok(AppServer::start()?.our_hook(file, folder)?.is_some_and(|hook| runs(&hook)))
}

fn runs(hook: &Value) -> bool {
    hook["enabled"] == true && hook["trustStatus"] == "trusted"
}

struct AppServer {
    child: Child,
    messages: Receiver<Value>,
}

impl AppServer {
    fn start() -> Result<Self, TrustError> {
        let mut command = Command::new("codex");
        let mut child = command
            .arg("app-server")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let (sender, messages) = mpsc::channel();
        let lines =
            BufReader::new(child.stdout.take().expect("the output is piped")).lines().map_while(Result::ok);
        thread::spawn(move || {
            lines.flat_map(|line| serde_json::from_str(&line)).try_for_each(|message| sender.send(message))
        });
        let mut server = Self { child, messages };
        server.ask(
            "initialize",
            json!({ "clientInfo": { "name": "sayso", "version": env!("CARGO_PKG_VERSION") } }),
        )?;
        server.send(&json!({ "method": "initialized" }))?;
        Ok(server)
    }

    fn our_hook(&mut self, file: &HookFile, folder: &Path) -> Result<Option<Value>, TrustError> {
        let listed = self.ask("hooks/list", json!({ "cwds": [std::path::absolute(folder)?] }))?;
        let ours = file.handlers().unwrap_or_default();
        let is_ours = |hook: &&Value| {
            hook["source"] == "user" && ours.iter().any(|our| our["command"] == hook["command"])
        };
        Ok(listed["data"][0]["hooks"].as_array().into_iter().flatten().find(is_ours).cloned())
    }

    fn send(&mut self, message: &Value) -> io::Result<()> {
        let input = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{message}\n").as_bytes())
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<Value, TrustError> {
        self.send(&json!({ "id": method, "method": method, "params": params }))?;
        let deadline = Instant::now() + ANSWER_WITHIN;
        let next = || self.messages.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        match std::iter::from_fn(next).find(|message| message["id"] == method) {
            Some(mut reply) if reply.get("result").is_some() => Ok(reply["result"].take()),
            Some(reply) => {
                Err(TrustError::Refused(format!("refused {method}: {}", reply["error"]["message"])))
            }
            None => Err(TrustError::Refused(format!("did not answer {method}"))),
        }
    }
}

impl Drop for AppServer {
    fn drop(&mut self) {
        // It ends with its input. Killing npm's launcher alone would leave the real program behind.
        self.child.stdin.take();
        while self.messages.recv_timeout(Duration::from_secs(2)).is_ok() {}
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
