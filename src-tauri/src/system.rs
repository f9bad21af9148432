//! Living on a desktop: one instance, start at login, a global shortcut and a remembered window.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, anyhow, ensure};
use sayso_api::Preferences;
use sayso_desk::Home;
use tauri::{AppHandle, Builder, Manager, Wry};
use tauri_plugin_autostart::ManagerExt;
use tauri_plugin_global_shortcut::{GlobalShortcut, Modifiers, Shortcut, ShortcutState};
use tauri_plugin_window_state::StateFlags;

use crate::window;

/// The argument with which the system starts the app at login.
pub const AT_LOGIN: &str = "--at-login";
pub const REMEMBERED: StateFlags = StateFlags::SIZE.union(StateFlags::POSITION).union(StateFlags::MAXIMIZED);

pub fn with_plugins(builder: Builder<Wry>, home: &Home) -> Builder<Wry> {
    let mut hasher = DefaultHasher::new();
    home.path().hash(&mut hasher);
    let one_per_home = tauri_plugin_single_instance::Builder::new()
        .dbus_id(format!("dev.sayso.desktop.home{:x}", hasher.finish()))
        .callback(|app, _, _| window::show(app, None));
    builder
        .plugin(one_per_home.build())
        .plugin(tauri_plugin_window_state::Builder::new().with_state_flags(REMEMBERED).build())
        .plugin(tauri_plugin_autostart::Builder::new().arg(AT_LOGIN).build())
}

/// A shortcut that another program has taken since is no reason not to start.
pub fn start(app: &AppHandle, preferences: &Preferences) {
    if let Some(shortcut) = &preferences.global_shortcut
        && let Err(error) = register(app, shortcut)
    {
        eprintln!("{error}");
    }
}

/// Carries out what differs. If that fails, the preferences are not saved.
pub fn apply(app: &AppHandle, before: &Preferences, wanted: &Preferences) -> anyhow::Result<()> {
    if before.global_shortcut != wanted.global_shortcut {
        wanted.global_shortcut.as_deref().map(|shortcut| register(app, shortcut)).transpose()?;
        if let Some((old, shortcuts)) =
            before.global_shortcut.as_deref().zip(app.try_state::<GlobalShortcut<Wry>>())
        {
            let _ = shortcuts.unregister(old);
        }
    }
    if before.start_at_login != wanted.start_at_login {
        let changed =
            if wanted.start_at_login { app.autolaunch().enable() } else { app.autolaunch().disable() };
        changed.map_err(|error| anyhow!("Start at login could not be changed: {error}"))?;
    }
    if before.theme != wanted.theme {
        window::get(app).map(|main| main.set_theme(window::native_theme(wanted.theme))).transpose()?;
    }
    Ok(())
}

fn register(app: &AppHandle, keys: &str) -> anyhow::Result<()> {
    let shortcut: Shortcut =
        keys.parse().ok().with_context(|| format!("{keys} is not a key combination."))?;
    ensure!(!(shortcut.mods - Modifiers::SHIFT).is_empty(), "A global shortcut needs Ctrl, Alt or Super.");
    // The plugin polls the keyboard, so it is loaded only for those who use it.
    if app.try_state::<GlobalShortcut<Wry>>().is_none() {
        let (loaded, outcome) = std::sync::mpsc::channel();
        let handle = app.clone();
        app.run_on_main_thread(move || {
            let _ = loaded.send(handle.plugin(tauri_plugin_global_shortcut::Builder::new().build()));
        })?;
        outcome.recv()??;
    }
    let on_press = app.state::<GlobalShortcut<Wry>>().on_shortcut(shortcut, |app, _, event| {
        if event.state == ShortcutState::Pressed {
            window::show(app, None);
        }
    });
    on_press.map_err(|error| anyhow!("The shortcut {keys} is not available: {error}"))
}
