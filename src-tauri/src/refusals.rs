//! Tells the person when a hosted connection is refused, since its silence would pass for an empty queue.

use std::time::Duration;

use sayso_api::Api;
use tauri::{AppHandle, Manager};
use tokio::task::block_in_place;
use tokio::time::sleep;

use crate::notification::Shown;
use crate::window;

const LOOK_AGAIN: Duration = Duration::from_secs(2);

/// Its notification is apart from the queue's, and stays until the connection works or is removed.
pub async fn report(app: AppHandle) {
    let mut shown = Shown::default();
    let mut told = Vec::new();
    loop {
        tokio::select! {
            () = sleep(LOOK_AGAIN) => {}
            clicked = shown.was_clicked() => {
                shown.close().await;
                if clicked {
                    block_in_place(|| window::show(&app, None));
                }
            }
        }
        let Ok(refusals) = block_in_place(|| app.state::<Api>().hosted_refusals()) else { continue };
        if refusals.is_empty() {
            shown.close().await;
        } else if refusals.iter().any(|(id, _)| !told.contains(id)) {
            let body = refusals.iter().map(|(_, words)| words.as_str()).collect::<Vec<_>>().join("\n");
            shown.show("Hosted calls do not reach Sayso", &body, true).await;
        }
        told = refusals.into_iter().map(|(id, _)| id).collect();
    }
}
