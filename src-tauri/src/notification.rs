//! One notification of the operating system. Without a notification service, nothing is shown and nothing fails.

use notify_rust::Notification;

#[derive(Default)]
pub struct Shown {
    #[cfg(all(unix, not(target_os = "macos")))]
    handle: Option<notify_rust::NotificationHandle>,
}

#[cfg(all(unix, not(target_os = "macos")))]
impl Shown {
    /// Replaces what is shown, in place.
    pub async fn show(&mut self, title: &str, body: &str, is_news: bool) {
        // The body, unlike the title, is read as markup.
        let body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let mut notification = Notification::new();
        notification.appname("Sayso").summary(title).body(&body).icon("sayso-desktop");
        notification.action("default", "Open").timeout(notify_rust::Timeout::Never);
        notification.hint(notify_rust::Hint::SuppressSound(!is_news));
        if let Some(handle) = &self.handle {
            notification.id(handle.id());
        }
        self.handle = notification.show_async().await.ok();
    }

    pub async fn close(&mut self) {
        if let Some(handle) = self.handle.take() {
            handle.close_async().await;
        }
    }

    /// Waits until the person clicks it, which gives true, or dismisses it.
    pub async fn was_clicked(&self) -> bool {
        let Some(handle) = &self.handle else { return std::future::pending().await };
        let mut clicked = false;
        handle.wait_for_action_async(|response| clicked = response.is_default_action()).await;
        clicked
    }
}

/// Here a notification can be neither replaced nor taken back, so only news is shown.
#[cfg(not(all(unix, not(target_os = "macos"))))]
impl Shown {
    pub async fn show(&mut self, title: &str, body: &str, is_news: bool) {
        if is_news {
            let _ = Notification::new().appname("Sayso").summary(title).body(body).show();
        }
    }

    pub async fn close(&mut self) {}

    pub async fn was_clicked(&self) -> bool {
        std::future::pending().await
    }
}
