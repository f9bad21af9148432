//! The one window.

use anyhow::Context;
use sayso_api::{Api, DeskEvent, Preferences, Theme};
use sayso_desk::CallId;
use tauri::{AppHandle, Manager, WebviewWindow, WebviewWindowBuilder, WindowEvent};
use tauri_plugin_window_state::AppHandleExt;

use crate::{system, tray};

pub fn create(app: &AppHandle, preferences: &Preferences) -> anyhow::Result<()> {
    let config = app.config().app.windows.first().context("tauri.conf.json describes no window")?;
    let starts_in_tray = std::env::args_os().any(|argument| argument == system::AT_LOGIN) && tray::has_host();
    let window = WebviewWindowBuilder::from_config(app, config)?
        .visible(!starts_in_tray)
        .theme(native_theme(preferences.theme))
        .on_navigation(|url| url.scheme() == "tauri" || url.host_str() == Some("tauri.localhost"))
        .build()?;
    let app = app.clone();
    window.on_window_event(move |event| {
        if let WindowEvent::CloseRequested { api, .. } = event
            && Preferences::load(app.state::<Api>().home()).unwrap_or_default().close_to_tray
            && tray::has_host()
        {
            api.prevent_close();
            let _ = app.save_window_state(system::REMEMBERED);
            let _ = get(&app).map(|window| window.hide());
        }
    });
    Ok(())
}

pub fn get(app: &AppHandle) -> Option<WebviewWindow> {
    app.get_webview_window("main")
}

/// Brings the window forward, on this call or else on the queue. Only a person's own action leads here.
pub fn show(app: &AppHandle, call: Option<CallId>) {
    let (Some(window), Some(api)) = (get(app), app.try_state::<Api>()) else { return };
    if call.is_some() {
        api.end_sample();
    }
    api.emit(DeskEvent::Show { call });
    let _ = (window.show(), window.unminimize(), window.set_focus());
}

pub fn native_theme(theme: Theme) -> Option<tauri::Theme> {
    match theme {
        Theme::System => None,
        Theme::Light => Some(tauri::Theme::Light),
        Theme::Dark => Some(tauri::Theme::Dark),
    }
}
