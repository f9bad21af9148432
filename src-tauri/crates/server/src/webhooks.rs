//! Notices to Slack and ntfy that calls wait. A notice's link only opens the page.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::{Client, RequestBuilder};
use sayso_desk::{Home, Record, text};
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::time::sleep;
use url::Url;

use crate::shared::Shared;

/// Slack takes one message a second. Calls that arrive in between share a notice.
const BETWEEN_NOTICES: Duration = Duration::from_secs(1);
const TRIES: u32 = 4;
const LISTED_CALLS: usize = 5;
const MOST_UNSENT: usize = 10_000;

/// `[team]` in `config.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    webhooks: Vec<Webhook>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    url: String,
    format: Format,
    token: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    Slack,
    Ntfy,
}

pub fn configured(home: &Home) -> Result<Vec<Webhook>> {
    let Config { webhooks } = home.config("team")?;
    let is_web =
        |hook: &Webhook| Url::parse(&hook.url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    ensure!(
        webhooks.iter().all(is_web),
        "{}: a webhook's url starts with https://",
        home.config_path().display()
    );
    Ok(webhooks)
}

#[derive(Clone)]
struct Line {
    call: i64,
    summary: String,
}

pub struct Notifier(Vec<mpsc::Sender<Line>>);

impl Notifier {
    pub fn announce(&self, record: &Record) {
        if self.0.is_empty() {
            return;
        }
        let call = &record.call;
        let safe = |agents_text: &str, limit| {
            text::visible_line(&text::shortened(&text::masked(agents_text), limit))
        };
        let who = match &call.context.requester {
            Some(requester) => format!("{} on {}", requester.member, requester.machine),
            None => call.session.title.clone().unwrap_or_else(|| call.session.id.clone()),
        };
        let gist = call.input.as_ref().map(|input| text::gist(input.get())).unwrap_or_default();
        let summary = format!("{}: {} {}", safe(&who, 60), safe(&call.tool_name, 60), safe(&gist, 140));
        self.0
            .iter()
            .for_each(|sender| drop(sender.try_send(Line { call: call.id.0, summary: summary.clone() })));
    }
}

/// Each webhook has a task of its own, so that a slow one delays no other.
pub fn start(webhooks: Vec<Webhook>, shared: &Arc<Shared>) -> Result<Notifier> {
    let start = |webhook: Webhook| {
        let mut http =
            Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(Duration::from_secs(10));
        if webhook.url.starts_with("http://") {
            http = http.tls_certs_only([]).no_proxy();
        }
        let (sender, lines) = mpsc::channel(MOST_UNSENT);
        tokio::spawn(keep_posting(webhook, http.build()?, lines, Arc::clone(shared)));
        Ok(sender)
    };
    webhooks.into_iter().map(start).collect::<Result<_>>().map(Notifier)
}

async fn keep_posting(
    webhook: Webhook,
    http: Client,
    mut receiver: mpsc::Receiver<Line>,
    shared: Arc<Shared>,
) {
    let mut lines = Vec::new();
    while receiver.recv_many(&mut lines, MOST_UNSENT).await > 0 {
        for attempt in 1..=TRIES {
            let sent = notice(&webhook, &http, &shared.url, &lines).send().await;
            match sent.and_then(reqwest::Response::error_for_status) {
                Ok(_) => break,
                Err(_) if attempt < TRIES => sleep(BETWEEN_NOTICES * attempt * attempt).await,
                Err(error) => {
                    // The address is the webhook's secret.
                    tracing::warn!("a {:?} notice was not sent: {}", webhook.format, error.without_url());
                    shared.metrics.failed_notices.add();
                }
            }
        }
        lines.clear();
        sleep(BETWEEN_NOTICES).await;
    }
}

fn notice(webhook: &Webhook, http: &Client, desk_url: &str, lines: &[Line]) -> RequestBuilder {
    let title = match lines.len() {
        1 => "A call waits for review".to_owned(),
        count => format!("{count} calls wait for review"),
    };
    let link = format!("{desk_url}/#call={}", lines.first().map_or(0, |line| line.call));
    let more = (lines.len() > LISTED_CALLS).then(|| format!("and {} more", lines.len() - LISTED_CALLS));
    let listed = lines.iter().take(LISTED_CALLS).map(|line| line.summary.clone()).chain(more);
    let request = webhook.token.iter().fold(http.post(&webhook.url), RequestBuilder::bearer_auth);
    match webhook.format {
        Format::Ntfy => {
            request.header("title", title).header("click", link).body(listed.collect::<Vec<_>>().join("\n"))
        }
        Format::Slack => {
            // As code, an agent's text can neither mention anybody nor become a link.
            let as_code = |line: String| {
                format!(
                    "`{}`\n",
                    line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('`', "ˋ")
                )
            };
            let text = format!("{title}\n{}<{link}|Open in Sayso>", listed.map(as_code).collect::<String>());
            request.json(&serde_json::json!({ "text": text, "unfurl_links": false, "unfurl_media": false }))
        }
    }
}
