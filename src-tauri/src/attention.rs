//! Keeps the notification and the tray icon in step with the queue.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use jiff::{Timestamp, Zoned};
use sayso_api::{Api, Attention, Notice};
use tauri::{AppHandle, Manager};
use tokio::sync::Notify;
use tokio::task::block_in_place;
use tokio::time::sleep;

use crate::notification::Shown;
use crate::{tray, window};

/// Calls that come within this time are told as one, and the window gets to draw them first.
const BURST: Duration = Duration::from_millis(250);
/// A look reads the whole queue, so at a long one looks come less often and stay this small a share of the time.
const LOOK_SHARE: u32 = 50;
const LONGEST_BURST: Duration = Duration::from_secs(3);
/// Timers stand still while the machine sleeps, so none is trusted for longer.
const LONGEST_NAP: Duration = Duration::from_secs(60);

pub struct Attendant {
    changed: Arc<Notify>,
    leaving: tokio::sync::mpsc::Sender<mpsc::Sender<()>>,
}

impl Attendant {
    /// Also returns the task to run once the API is in place.
    pub fn new(app: AppHandle) -> (Self, impl Future<Output = ()> + Send + 'static) {
        let changed = Arc::new(Notify::new());
        let (leaving, mut left) = tokio::sync::mpsc::channel::<mpsc::Sender<()>>(1);
        let attendant = Self { changed: Arc::clone(&changed), leaving };
        (attendant, async move {
            let mut shown = Shown::default();
            let _waited_for = tokio::select! {
                () = attend(&app, &changed, &mut shown) => None,
                done = left.recv() => done,
            };
            shown.close().await;
        })
    }

    pub fn poke(&self) {
        self.changed.notify_one();
    }

    /// Takes the notification back, since a click on it would soon lead nowhere.
    pub fn leave(&self) {
        let (done, closed) = mpsc::channel();
        if self.leaving.try_send(done).is_ok() {
            let _ = closed.recv_timeout(Duration::from_secs(2));
        }
    }
}

async fn attend(app: &AppHandle, changed: &Notify, shown: &mut Shown) {
    sleep(BURST).await;
    let tray = block_in_place(|| tray::create(app)).ok();
    let mut attention = Attention::default();
    let mut count = None;
    loop {
        let (before, started) = (attention.notice.clone(), Instant::now());
        if let Err(error) = block_in_place(|| attention.look(&app.state::<Api>(), &Zoned::now())) {
            tracing::warn!("cannot look at the queue: {error}");
        }
        let burst = (started.elapsed() * LOOK_SHARE).clamp(BURST, LONGEST_BURST);
        let words = |notice: &Notice| (notice.title.clone(), notice.body.clone());
        match &attention.notice {
            Some(notice) if notice.is_news || before.as_ref().map(words) != Some(words(notice)) => {
                shown.show(&notice.title, &notice.body, notice.is_news).await;
            }
            Some(_) => {}
            None => shown.close().await,
        }
        if let Some(tray) = &tray
            && count.replace(attention.waiting) != Some(attention.waiting)
        {
            let _ = block_in_place(|| tray::show_count(tray, attention.waiting));
        }

        let until =
            |next: Timestamp| Timestamp::now().duration_until(next).try_into().unwrap_or(Duration::ZERO);
        let nap = attention.next_look.map_or(LONGEST_NAP, until).min(LONGEST_NAP);
        tokio::select! {
            () = async { changed.notified().await; sleep(BURST.max(burst.saturating_sub(started.elapsed()))).await } => {}
            () = sleep(nap) => {}
            clicked = shown.was_clicked() => {
                if clicked {
                    block_in_place(|| window::show(app, attention.notice.as_ref().map(|notice| notice.call)));
                }
                attention.dismiss();
            }
        }
    }
}
